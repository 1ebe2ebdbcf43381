"""Run an exercise's pytest tests against a guest, score them, and explain the failures."""
