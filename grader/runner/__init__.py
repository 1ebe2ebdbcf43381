"""Run an exercise's pytest tests against a program in a guest."""
