"""Grading in continuous integration: one checkout inside a job, or a class's pull requests."""
