"""A PyTorch exercise: a module, tensors, autograd and a short training."""

from importlib.util import find_spec

import pytest

from tests.runner.one_exercise import Marked, changed, judge_of

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed"),
]

REFERENCE = '''
"""# A small network"""
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, hidden):
        super().__init__()
        self.first, self.second = nn.Linear(2, hidden), nn.Linear(hidden, 1)

    def forward(self, x):
        return self.second(torch.relu(self.first(x)))

def gradient(w):
    w = w.clone().requires_grad_()
    (w**3).sum().backward()
    return w.grad

def train(net, x, y, steps):
    optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
    for _ in range(steps):
        optimizer.zero_grad()
        nn.functional.mse_loss(net(x), y).backward()
        optimizer.step()

# given
X = torch.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]])

y = (X.sum(1, keepdim=True) == 1).float()
torch.manual_seed(0)
net = Net(8)
train(net, X, y, 40)
'''
PUBLIC = """
import torch

def weights(rng, size): return {"w": torch.from_numpy(rng.normal(size=size + 2)).float()}

def test_gradient(student): student.gradient.agrees(on=weights, keeps_arguments=True)
def test_shape(student): student.variable("y").agrees_in_shape()

def test_layers(student):
    net = student.Net(3)
    assert isinstance(net, torch.nn.Module)
    assert [tuple(part.shape) for part in net.parameters()] == [(3, 2), (3,), (1, 3), (1,)]
"""
HIDDEN = """
import torch

def test_targets(student): student.variable("y").agrees()
def test_autograd(student): student.gradient.avoids("torch.func", "torch.autograd.functional")

def test_forward(student):
    net, x = student.Net(4), torch.linspace(-3, 3, 20).reshape(10, 2)
    a, b, c, d = net.state_dict().values()
    assert torch.allclose(net(x), (x @ a.T + b).relu() @ c.T + d, atol=1e-6)

def test_parameters(student):
    student.variable("net").agrees(meaning=lambda net: list(net.state_dict().values()), rtol=1e-4)

def test_outputs(student):
    student.variable("net").agrees(meaning=lambda net: net(torch.eye(2)), rtol=1e-4)

def test_descends(student):
    def losses(x, y):
        net = Net(8)
        before = nn.functional.mse_loss(net(x), y).item()
        train(net, x, y, 100)
        return before, nn.functional.mse_loss(net(x), y).item()
    x = torch.linspace(-1, 1, 16).reshape(8, 2)
    before, after = student.beside(losses, x, x.sum(1, keepdim=True))
    assert after < before / 10
"""
TRAINED = {"parameters", "outputs"}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    limits = "[limits]\nseconds = 20\nsetup_seconds = 30"
    with judge_of(tmp_path_factory, REFERENCE, PUBLIC, HIDDEN, limits) as opened:
        yield opened


def test_another_right_solution_passes(judge):
    other = changed(REFERENCE, "self.first, self.second =", "self.a, self.b =")
    other = changed(
        other, "self.second(torch.relu(self.first(x)))", "self.b(self.a(x).clamp(min=0))"
    )
    assert not Marked(judge, other).for_staff


@pytest.mark.parametrize(
    ("old", "new", "failed"),
    [
        ("torch.relu(self.first(x))", "self.first(x)", {"forward", *TRAINED}),
        ("optimizer.step()", "pass", {"descends", *TRAINED}),
        ("w.clone().requires", "w.requires", {"gradient"}),
        (", keepdim=True", "", {"shape", "targets", *TRAINED}),
    ],
    ids=["no relu", "no step", "changes its argument", "flat targets"],
)
def test_a_slip_costs_only_its_tests(judge, old, new, failed):
    work = Marked(judge, changed(REFERENCE, old, new))
    assert work.failed == failed
    assert work.findings
