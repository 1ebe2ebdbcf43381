"""Wrong programs for the course in basics.py. Each faulty line ends in `# !`."""

# The slip, and the code. An edit proves each line.
REPAIRED = [
    ("loop_stops_short", """
        def total(numbers):
            result = 0
            for i in range(len(numbers) - 1):  # !
                result += numbers[i]
            return result
    """),
    ("return_in_loop", """
        def total(numbers):
            result = 0
            for number in numbers:
                result += number
                return result  # !
    """),
    ("reset_in_loop", """
        def total(numbers):
            for number in numbers:
                result = 0  # !
                result += number
            return result
    """),
    ("overwrites", """
        def total(numbers):
            result = 0
            for number in numbers:
                result = number  # !
            return result
    """),
    ("no_return", '''
        def total(numbers):
            result = sum(numbers)  # !
            """Add them up."""
    '''),
    ("no_progress", """
        def total(numbers):
            i = result = 0
            while i < len(numbers):  # !
                result += numbers[i]
            return result
    """),
    ("operator", """
        def add(a, b):
            return a * b  # !

        def total(numbers):
            result = 0
            for number in numbers:
                result = add(result, number)
            return result
    """),
    ("missing_import", """
        def total(numbers):
            return int(math.fsum(numbers))  # !
    """),
    ("loop_start", """
        def total(numbers):
            result = 0
            for i in range(1, len(numbers)):  # !
                result += numbers[i]
            return result
    """),
    ("division", """
        mean = lambda numbers: sum(numbers) // len(numbers)  # !
    """),
    ("axis", """
        def row_sums(table):
            return table.sum(axis=0)  # !
    """),
    ("not_called", """
        def row_sums(table):
            return [row.sum for row in table]  # !
    """),
    ("not_reset", """
        def row_sums(table):
            sums = []
            running = 0  # !
            for row in table:
                for value in row:
                    running += value
                sums.append(running)
            return sums
    """),
    ("shape", """
        import numpy as np

        def clipped(table):
            rows, columns = table.shape
            out = np.zeros((columns, rows))  # !
            for i in range(rows):
                for j in range(columns):
                    out[i, j] = max(table[i, j], 0)
            return out
    """),
    ("swapped", """
        def clipped(table):
            out = table * 0
            for i in range(table.shape[0]):
                for j in range(table.shape[1]):
                    out[i, j] = max(table[j, i], 0)  # !
            return out
    """),
    ("compares", """
        def clipped(table):
            out = table.copy()
            out[out < 0] == 0  # !
            return out
    """),
    ("no_copy", """
        def clipped(table):
            out = table  # !
            out[out < 0] = 0
            return out
    """),
    ("slice", """
        def shifted(table):
            later = table[1:]
            earlier = table[:1]  # !
            return later - earlier
    """),
    ("missing_key", """
        def tally(text):
            counts = {}
            for word in text.lower().split():
                counts[word] += 1  # !
            return counts
    """),
    ("raw_text", """
        def tally(text):
            counts = {}
            for word in text.split():  # !
                counts[word] = counts.get(word, 0) + 1
            return counts
    """),
    ("constant", """
        known = {}

        def fibonacci(n):
            if n < 2:
                return n
            if n not in known:
                known[n] = fibonacci(n - 1) + fibonacci(n - 3)  # !
            return known[n]
    """),
    ("operator", """
        from functools import cache

        @cache
        def fibonacci(n):
            if n < 2:
                return n
            return fibonacci(n - 1) * fibonacci(n - 2)  # !
    """),
    ("undefined", """
        def is_prime(n):
            for d in range(2, n):
                if n % d == 0:
                    return false  # !
            return n > 1
    """),
    ("undefined", """
        def fibonacci(n):
            known = [0, 1]
            for _ in range(400):
                known.append(known[-1] + knwon[-2] if len(known) < 9 else 0)  # !
            return known[n]
    """),
    ("no_self", """
        class Account:
            def __init__(self):
                balance = 0  # !

            def deposit(self, amount):
                self.balance += amount
                return self.balance
    """),
    ("overwrites", """
        class Account:
            def __init__(self):
                self.balance = 0

            def deposit(self, amount):
                self.balance = amount  # !
                return self.balance
    """),
]  # fmt: skip

# These are named without the search.
NAMED = [
    ("return_in_loop", """
        def total(numbers):
            for number in numbers:
                return number ** 3  # !
    """),
    ("compares", """
        def clipped(table):
            out = table.copy()
            out[out < 0] == 0  # !
            return out
    """),
    ("not_reset", """
        def row_sums(table):
            sums = []
            running = 0  # !
            for row in table:
                for value in row:
                    running += value
                sums.append(running)
            return sums
    """),
    ("unwritten_cells", """
        import numpy as np

        def row_sums(table):
            out = np.zeros(len(table))
            out[0] = table[0].sum()
            return out
    """),
    ("not_called", """
        def row_sums(table):
            return [row.sum for row in table]  # !
    """),
    ("missing_import", """
        def total(numbers):
            return math.fsum(numbers)  # !
    """),
    ("swallowed", """
        def total(numbers):
            try:
                return sum(nubmers)  # !
            except:
                return 0
    """),
    ("rebound", """
        def total(numbers):
            return sum(numbers)

        sum = 0  # !
    """),
    ("kept_global", """
        result = 0

        def total(numbers):
            global result
            for number in numbers:
                result += number  # !
            return result
    """),
    ("shared_default", """
        def tally(text, counts={}):
            for word in text.lower().split():
                counts[word] = counts.get(word, 0) + 1  # !
            return counts
    """),
    ("endless_loop", """
        def total(numbers):
            i = 0
            while i < len(numbers):
                while numbers[i] > 0:  # !
                    for _ in range(2):
                        pass
                i += 1
    """),
    ("endless_loop", """
        def drain(number):
            while number:  # !
                pass

        def total(numbers):
            while not numbers:
                pass
            for number in numbers:
                drain(number)
    """),
]  # fmt: skip
