"""Try an exercise's tests on code whose worth is known: right, idle, mistaken and mutated."""
