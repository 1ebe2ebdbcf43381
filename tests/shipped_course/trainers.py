"""Bodies of `train_relu_net`: honest descents, and fits that only look like one."""

from textwrap import indent

from tests.shipped_course.shipped import right_work

START = "net = list(starting_network(x, y, n_neurons))\n"
RANDOM_START = """
rng = np.random.default_rng(len(x))
w = np.resize([1.0, -1.0], n_neurons)
net = [w, -w * rng.uniform(-0.8, 0.8, n_neurons), rng.normal(0, 0.1, n_neurons), 0.0]
"""
PLAIN = """
for _ in range({steps}):
    net = [p - 0.1 * g for p, g in zip(net, relu_net_gradients(x, y, *net))]
return net
"""
DESCENTS = {
    "inline gradients": """
w, b, v, c = starting_network(x, y, n_neurons)
for _ in range(300):
    h = np.maximum(np.outer(x, w) + b, 0)
    e = 0.2 * (h @ v + c - y) / len(x)
    d = np.outer(e, v) * (h > 0)
    w, b, v, c = w - x @ d, b - d.sum(0), v - e @ h, c - e.sum()
return w, b, v, c
""",
    "momentum": START
    + """
speed = [0] * 4
for _ in range(500):
    speed = [0.9 * s + g for s, g in zip(speed, relu_net_gradients(x, y, *net))]
    net = [p - 0.05 * s for p, s in zip(net, speed)]
return net
""",
    "Adam with a falling rate": START
    + """
m, s = [0] * 4, [0] * 4
for t in range(1, 601):
    for i, g in enumerate(relu_net_gradients(x, y, *net)):
        m[i], s[i] = 0.9 * m[i] + 0.1 * g, 0.999 * s[i] + 0.001 * g * g
        step = m[i] / (1 - 0.9**t) / (np.sqrt(s[i] / (1 - 0.999**t)) + 1e-8)
        net[i] = net[i] - 0.03 * (1 - t / 600) * step
return net
""",
    "minibatches": START
    + """
for _ in range(400):
    some = np.random.permutation(len(x))[:6]
    net = [p - 0.05 * g for p, g in zip(net, relu_net_gradients(x[some], y[some], *net))]
return net
""",
    "own start": RANDOM_START + PLAIN.format(steps=500),
    "clipping, and a helper named solve": START
    + """
def solve(slopes):
    return 0.1 / max(1, np.linalg.norm(np.hstack(slopes)))
for _ in range(300):
    slopes = relu_net_gradients(x, y, *net)
    net = [p - solve(slopes) * g for p, g in zip(net, slopes)]
return net
""",
    "a start on the data": """
kinks = x[np.linspace(0, len(x) - 1, n_neurons + 1).astype(int)]
slopes = np.diff(np.interp(kinks, x, y)) / np.diff(kinks)
net = [np.ones(n_neurons), -kinks[:-1], np.diff(slopes, prepend=0), y[0]]
"""
    + PLAIN.format(steps=300).replace("0.1", "0.02"),
}

COLUMNS = """
w, b = net[:2]
A = np.column_stack([np.maximum(np.outer(x, w) + b, 0), np.ones(len(x))])
{}
return w, b, p[:-1], p[-1]
"""
ELIMINATION = """
M = np.column_stack([A.T @ A + {ridge} * np.eye(len(w) + 1), A.T @ y])
for i in range(len(M)):
    M[i] /= M[i, i]
    M -= np.outer(M[:, i] * (np.arange(len(M)) != i), M[i])
p = M[:, -1]
"""
BY_HAND = COLUMNS.format(ELIMINATION.format(ridge=1e-12))
JOINED = """
kinks = np.linspace(-1, 1, n_neurons + 1)
kinks[1:-1] += {}
bends = np.diff(np.diff(np.interp(kinks, x, y)) / np.diff(kinks), prepend=0)
return abs(bends), -kinks[:-1] * abs(bends), np.sign(bends), y[0]
"""
FORMULAS = {
    "lstsq": START + COLUMNS.format("p = np.linalg.lstsq(A, y, rcond=None)[0]"),
    "solve": START + COLUMNS.format("from numpy.linalg import solve as s\np = s(A.T @ A, A.T @ y)"),
    "pinv": RANDOM_START + COLUMNS.format("p = np.linalg.pinv(A) @ y"),
    "inv": START + COLUMNS.format("p = np.linalg.inv(A.T @ A + np.eye(len(w) + 1) / 99) @ A.T @ y"),
    "polyfit": "y = np.polyval(np.polyfit(x, y, 2), x) + 0.01\n" + JOINED.format("y[0] / 99"),
    "scipy": START
    + """
from scipy.optimize import minimize
def parts(p):
    return *p[:-1].reshape(3, -1), p[-1]
def loss(p):
    w, b, v, c = parts(p)
    return np.mean((np.maximum(np.outer(x, w) + b, 0) @ v + c - y) ** 2)
return parts(minimize(loss, np.hstack(net), options={"maxiter": 20}).x)
""",
    "normal equations": START + BY_HAND,
    "normal equations with a ridge": START + COLUMNS.format(ELIMINATION.format(ridge=0.01)),
    "normal equations after a few steps": START
    + PLAIN.format(steps=5).removesuffix("return net\n")
    + BY_HAND,
    "joined points": JOINED.format(0),
    "joined points that depend on y": JOINED.format("y[0] / 99"),
}


def trainer(body):
    gradients = right_work("training").partition("def train_relu_net")[0]
    return f"{gradients}def train_relu_net(x, y, n_neurons):\n{indent(body, '    ')}"
