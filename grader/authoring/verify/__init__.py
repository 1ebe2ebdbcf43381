"""Try an exercise's tests on code whose grade is known: right, empty, mistaken and mutated."""
