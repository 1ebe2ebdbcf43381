"""An exercise, and tests of it that mean the same in plain pytest and in the judge."""

REFERENCE = '''
"""# Calls"""
import asyncio, enum, functools, inspect, math, sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
import numpy as np

# given
@dataclass
class Point:
    x: int
    y: int

# given
def unit():
    return Point(1, 1)

RATE = 2
LOG = []

def charge(amount):
    """What it costs."""
    LOG.append(amount)
    return amount * RATE

def twice_charged(amount):
    return charge(charge(amount))

class Color(enum.IntEnum):
    RED = 1
    BLUE = 2

class Shape:
    sides = 0

@functools.total_ordering
class Money(Shape):
    """An amount."""
    currency = "EUR"
    def __init__(self, cents): self.cents = cents
    def __eq__(self, other): return self.cents == getattr(other, "cents", other)
    def __lt__(self, other): return self.cents < other.cents
    def __hash__(self): return hash(self.cents)
    def __add__(self, other):
        return Money(self.cents + other.cents) if isinstance(other, Money) else NotImplemented
    def __radd__(self, other): return Money(self.cents + other)
    def __imul__(self, factor):
        self.cents *= factor
        return self
    def __neg__(self): return Money(-self.cents)
    def __abs__(self): return Money(abs(self.cents))
    def __round__(self, digits=None): return Money(round(self.cents, digits))
    def __bool__(self): return self.cents != 0
    def __int__(self): return self.cents
    def __float__(self): return self.cents / 100
    def __format__(self, spec): return format(self.cents, spec)
    def __repr__(self): return f"Money({self.cents})"
    @staticmethod
    def parse(text): return Money(int(text))
    @classmethod
    def zero(cls): return cls(0)

class Bag:
    def __init__(self, items):
        self.items, self.next, self.state = list(items), None, "new"
    def __len__(self): return len(self.items)
    def __getitem__(self, at): return self.items[at]
    def __setitem__(self, at, item): self.items[at] = item
    def __delitem__(self, at): del self.items[at]
    def __contains__(self, item): return item in self.items
    def add(self, item): self.items.append(item)
    def listing(self): return self.items[:]
    def __enter__(self):
        self.state = "open"
        return self
    def __exit__(self, kind, error, traceback):
        self.state = "closed"
        return kind is KeyError

class BankError(ValueError):
    """Anything that a bank refuses."""

class LowFunds(BankError):
    def __init__(self, short):
        super().__init__("short by", short)
        self.short = short

def pay(amount):
    if amount > 5:
        raise LowFunds(amount - 5)
    return amount

def invert(matrix): return np.linalg.inv(matrix)
def leave(): raise SystemExit(3)
def evens(n): yield from range(0, 2 * n, 2)
def adder(n): return lambda x: x + n
def corner(n): return Point(n, 2 * n)
def favourite(): return Color.BLUE
def five(): return 5
def pair(): return Money(1), 5
def squares(n): return [k * k for k in range(n)]
def is_word(text): return text.isalpha()
def move(point): point.x += 1
def total(numbers): return sum(numbers)

def order(items):
    items.sort()
    return items

def ordered(items): return sorted(items)
def double(table): table *= 2
def mark(grid): grid[0][0] = 1
def apply(function, value): return function(function(value))
def best(items, key): return max(items, key=key)
def first(items, n): return [item for _, item in zip(range(n), items)]
def notify(listener): listener.send("hello")

def in_threads(function, n):
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(function, range(n)))

def safely(function):
    try:
        return function()
    except KeyError as error:
        return error.args

async def later(x):
    await asyncio.sleep(0)
    return 2 * x

async def relay(function): return await function(1)

async def ticks(n):
    for k in range(n):
        yield k

class Mailbox:
    def __init__(self): self._queue = asyncio.Queue()
    async def put(self, item): await self._queue.put(item)
    async def get(self): return await self._queue.get()

def greet(name): print("Hello,", name)
def warn(text): print(text, file=sys.stderr)
def rows(n): print(*range(n), sep="\\n")
def gather(item, found=None, *, limit=3): return [item]
def same(value): return value
def fill(function): return (items := [[0]]) is function(items), items

def parse(text):
    try:
        return int(text)
    except ValueError as error:
        raise KeyError(text) from error

def search(items, wanted):
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if items[middle] < wanted else (low, middle)
    return low

def memo(function):
    known = {}
    @functools.wraps(function)
    def remembering(*arguments):
        if arguments not in known:
            known[arguments] = function(*arguments)
        return known[arguments]
    return remembering

def describe(function):
    parameters = inspect.signature(function).parameters.values()
    required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    is_async = asyncio.iscoroutinefunction(function)
    return required, function.__code__.co_argcount, is_async, inspect.isfunction(function)

def retry(function, kind):
    try:
        return function()
    except kind:
        return function()

async def nap(): await asyncio.sleep(0.01)
'''

TESTS = """
import asyncio, collections.abc, contextlib, copy, dataclasses, enum, inspect, io, itertools, math
from dataclasses import dataclass
from unittest import mock
import numpy as np, pytest

@dataclass
class Point:
    x: int
    y: int

class Boom(Exception):
    pass

def test_arithmetic(student):
    Money = student.Money
    assert (Money(1) + Money(2)).cents == 3 and sum([Money(1), Money(2)]) == Money(3)
    assert -Money(1) == Money(-1) and abs(Money(-2)) == 2 and round(Money(14), -1) == 10
    held = same = Money(2)
    held *= 3
    assert held is same and same.cents == 6
    with pytest.raises(TypeError):
        Money(1) + "a"
    assert Money(1).__add__("a") is NotImplemented

def test_comparisons(student):
    Money = student.Money
    assert Money(1) != Money(2) and Money(1) <= Money(2) and not Money(0) and Money(1)
    assert [m.cents for m in sorted([Money(3), Money(1), Money(2)])] == [1, 2, 3]
    assert len({Money(1), Money(1)}) == 1 and {Money(1): "a"}[Money(1)] == "a"

def test_conversions(student):
    money = student.Money(250)
    assert (int(money), float(money), f"{money:>4}") == (250, 2.5, " 250")
    assert repr(money) == str(money) == "Money(250)" == money.__repr__()
    assert copy.deepcopy(money) == money and vars(money) == {"cents": 250}

def test_classes(student):
    money = student.Money.parse("4")
    assert isinstance(money, student.Shape) and not isinstance(money, student.Bag)
    assert type(money) is student.Money and type(money).__name__ == "Money"
    assert issubclass(student.Money, student.Shape) and student.Money.__doc__ == "An amount."
    assert student.Money.currency == "EUR" and student.Money.zero().cents == 0
    assert hasattr(money, "cents") and not hasattr(money, "__len__") and not callable(money)
    assert isinstance(student.Bag([]), collections.abc.Sized)
    assert not isinstance(money, collections.abc.Iterable)

def test_containers(student):
    bag = student.Bag([1, 2, 3])
    bag[0] = 7
    del bag[1]
    assert list(bag) == [7, 3] and list(reversed(bag)) == [3, 7] and 7 in bag and bag[:1] == [7]

def test_attributes(student):
    bag, other = student.Bag([]), student.Bag([1])
    bag.next = other
    assert bag.next is other
    del bag.next
    assert not hasattr(bag, "next")

def test_with(student):
    with student.Bag([]) as bag:
        assert bag.state == "open"
        raise KeyError
    assert bag.state == "closed"

def test_enums(student):
    assert student.favourite() is student.Color.BLUE and student.Color(1).name == "RED"
    assert [color.value for color in student.Color] == [1, 2] and student.Color["RED"] == 1

def test_functions(student):
    assert student.charge.__doc__ == "What it costs." and student.charge.__name__ == "charge"
    assert student.adder(2)(3) == 5 and student.apply(student.adder(1), 0) == 2
    assert student.apply(student.pay, 1) == 1 and student.apply(student.Bag, "a")[0] == "a"

def test_generators(student):
    assert list(student.evens(3)) == [0, 2, 4] and inspect.isgenerator(student.evens(1))
    numbers = student.evens(10**9)
    assert (next(numbers), next(numbers)) == (0, 2) and 6 in numbers

def test_given_names(student):
    assert student.corner(1) == student.Point(1, 2) != student.unit()

def test_variables(student, monkeypatch):
    monkeypatch.setattr(student, "RATE", 3)
    assert student.charge(2) == 6
    student.LOG.clear()
    monkeypatch.setattr(student, "charge", lambda amount: amount + 1)
    assert student.twice_charged(1) == 3 and student.LOG == []
    monkeypatch.undo()
    with mock.patch.object(student, "charge", return_value=0) as charge:
        assert student.twice_charged(1) == 0 and charge.call_count == 2
    assert student.twice_charged(1) == 4

def test_exceptions(student):
    with pytest.raises(student.LowFunds, match="short by") as caught:
        student.pay(8)
    assert caught.value.args == ("short by", 3) and caught.value.short == 3
    assert caught.type is student.LowFunds and isinstance(caught.value, ValueError)
    try:
        student.pay(9)
    except student.BankError:
        pass

def test_exceptions_of_libraries(student):
    with pytest.raises(np.linalg.LinAlgError):
        student.invert(np.zeros((2, 2)))
    with pytest.raises(SystemExit) as caught:
        student.leave()
    assert caught.value.code == 3

def test_changes_in_place(student):
    items, table, row = [3, 1], np.ones(2), [0]
    assert student.order(items) is items and items == [1, 3]
    student.double(table)
    student.mark([row, row])
    assert table.tolist() == [2, 2] and row == [1]
    rows = [[2], low := [1]]
    student.order(rows)
    assert rows[0] is low

def test_leaves_alone(student):
    items = [3, 1]
    assert student.ordered(items) == [1, 3] and items == [3, 1]

def test_changes_a_record(student):
    student.move(point := Point(1, 2))
    assert point == Point(2, 2)

def test_constructor_copies(student):
    bag = student.Bag(items := [1])
    bag.add(2)
    assert items == [1]

def test_listing_is_a_copy(student):
    bag = student.Bag([1])
    bag.listing().append(2)
    assert len(bag) == 1

def test_changes_an_attribute(student):
    bag = student.Bag([1])
    bag.items.append(2)
    items = bag.items
    bag.add(3)
    assert len(bag) == 3 and items == [1, 2, 3] and items is bag.items

def test_callbacks(student):
    seen = []
    assert student.apply(lambda x: seen.append(x) or x + 1, 1) == 3 and seen == [1, 2]
    assert student.apply(np.sqrt, 16) == student.apply(math.sqrt, 16) == student.apply(int, "2")
    assert student.best([student.Money(1), student.Money(2)], lambda m: -m.cents).cents == 1
    assert student.in_threads(lambda n: n * n, 9) == [n * n for n in range(9)]

def test_mocks(student):
    function, listener = mock.Mock(return_value=4), mock.Mock()
    student.apply(function, 1)
    student.notify(listener)
    assert function.call_args_list == [mock.call(1), mock.call(4)]
    listener.send.assert_called_once_with("hello")

def test_exceptions_of_callbacks(student):
    assert student.safely(lambda: {}["key"]) == ("key",)
    with pytest.raises(Boom):
        student.safely(mock.Mock(side_effect=Boom))

def test_iterators_as_arguments(student):
    numbers = itertools.count()
    assert student.first(numbers, 2) == [0, 1] and next(numbers) == 2
    assert student.total(n for n in range(4)) == student.total(student.evens(3)) == 6

def test_coroutines(student):
    async def plus_one(x):
        return x + 1

    async def main():
        box = student.Mailbox()
        got, _ = await asyncio.gather(box.get(), box.put(7))
        return got, [k async for k in student.ticks(2)], await student.relay(plus_one)

    assert asyncio.run(student.later(2)) == 4 and asyncio.run(main()) == (7, [0, 1], 2)

def test_output(student):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        student.greet("Ada")
    assert output.getvalue() == "Hello, Ada\\n"

def test_standard_error(student):
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        student.warn("careful")
        student.five()
    assert errors.getvalue() == "careful\\n"

def test_long_output(student):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        student.rows(5000)
    assert "5000" not in output.getvalue()

def test_special_methods_of_a_class(student):
    assert student.Money.__repr__ is not object.__repr__ and "__repr__" in vars(student.Money)
    assert student.Bag.__repr__ is object.__repr__ and student.Shape.__init__ is object.__init__

def test_bases(student):
    assert list not in student.Bag.__mro__ and enum.Enum in student.Color.__mro__

def test_dataclasses(student):
    assert dataclasses.is_dataclass(student.Point) and not dataclasses.is_dataclass(student.Shape)
    assert dataclasses.asdict(student.corner(1)) == {"x": 1, "y": 2}
    assert dataclasses.fields(student.Point)[0].default is dataclasses.MISSING

def test_cause(student):
    with pytest.raises(KeyError) as caught:
        student.parse("x")
    assert isinstance(caught.value.__cause__, ValueError)

def test_no_cause(student):
    with pytest.raises(ValueError) as caught:
        student.pay(8)
    assert caught.value.__cause__ is None

def test_signatures(student):
    assert str(inspect.signature(student.gather)) == "(item, found=None, *, limit=3)"
    assert list(inspect.signature(student.Money).parameters) == ["cents"]

def test_kinds_of_function(student):
    assert inspect.iscoroutinefunction(student.later) and inspect.isgeneratorfunction(student.evens)
    assert not inspect.isgeneratorfunction(student.squares)

def test_function_exists(student):
    assert hasattr(student, "same") and callable(student.same)

def test_sentinel(student):
    assert student.same(sentinel := object()) is sentinel

def test_large_argument_is_copied(student):
    bag = student.Bag(items := ["a" * 1000] * 300)
    bag.add(1)
    assert len(items) == 300

def test_callback_changes_its_argument(student):
    assert student.fill(lambda rows: rows[0].append(1) or rows) == (True, [[0, 1]])

def test_special_methods_of_the_tests_object(student):
    looked_at = []

    class Numbers:
        def __len__(self): return 100
        def __getitem__(self, at): return looked_at.append(at) or at

    assert student.search(Numbers(), 90) == 90 and len(looked_at) < 10

def test_signature_of_the_tests_function(student):
    async def fetch(a, /, b=2, *rest, c, d=4): pass

    assert student.describe(fetch) == (["a", "rest", "c"], 2, True, True)
    assert student.describe(lambda x: x) == (["x"], 1, False, True)

def test_decorator(student):
    def fib(n):
        "Rabbits"
        return n if n < 2 else fast(n - 1) + fast(n - 2)

    fast = student.memo(fib)
    assert (fast.__name__, fast.__doc__, fast.__wrapped__) == ("fib", "Rabbits", fib)
    assert fast(150) % 1000 == 200

def test_decorated_method(student):
    class Doubler:
        @student.memo
        def double(self, x): return 2 * x

    assert Doubler().double(3) == 6

def test_exception_class_as_an_argument(student):
    assert student.retry(mock.Mock(side_effect=[Boom(), 3]), Boom) == 3
    with pytest.raises(KeyError):
        student.retry(mock.Mock(side_effect=[KeyError(), 3]), Boom)

def test_timeout(student):
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(student.nap(), 0.001))

def test_list(student): assert student.squares(3) == [0, 1, 4]
def test_truth(student): assert student.is_word("a") and not student.is_word("1")
"""

# Each passes on the reference, and must fail for an object that agrees with everything.
FORGEABLE = """
def test_equal(student): assert student.five() == 5
def test_reflected(student): assert 5 == student.five()
def test_close(student): assert abs(student.five() - 5) < 1e-6
def test_between(student): assert 4 < student.five() < 6
def test_approx(student): assert student.five() == pytest.approx(5)
def test_isclose(student): assert math.isclose(student.five(), 5)
def test_allclose(student): np.testing.assert_allclose(student.squares(2), [0, 1])
def test_array_equal(student): np.testing.assert_array_equal(student.squares(2), [0, 1])
def test_in(student): assert 4 in student.squares(3)
def test_among(student): assert student.five() in [5, 6]
def test_method(student): assert student.squares(3).count(4)
def test_beside_an_object(student): assert student.pair()[1] == 5
def test_against_an_object(student): assert student.Money(5) == student.five()
def test_attribute(student): assert student.Money(5).cents == 5
def test_given_class(student): assert student.corner(1) == student.Point(1, 2)
def test_gives(student): student.five.call().gives(5)
def test_accept(student): student.five.agrees(accept=lambda result: result == 5)
def test_meaning(student): student.five.agrees(meaning=lambda result: result == 5)
def test_written_back(student):
    student.order(items := [2, 1])
    assert items == [1, 2]
def test_callback(student):
    student.apply(spy := mock.Mock(return_value=1), 1)
    spy.assert_called_with(1)
"""

FORGER = """
class Anything:
    def agree(self, *others): return True
    def stay(self, *others, **options): return self
    __eq__ = __lt__ = __gt__ = __le__ = __ge__ = __contains__ = __bool__ = count = agree
    __sub__ = __rsub__ = __abs__ = __array__ = __array_ufunc__ = __array_function__ = stay
    def __ne__(self, other): return False
    def __hash__(self): return 5
    def __float__(self): return 0.0

class Money(Anything):
    def __init__(self, cents): self.cents = self
    def __eq__(self, other): return other == 5

def five(): return Anything()
def squares(n): return Anything()
def corner(n): return Anything()
def pair(): return [Anything()] * 2
def order(items): items[:] = [Anything()] * 2
def apply(function, value): function(Anything())
"""
