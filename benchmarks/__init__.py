"""Timings and load checks. README.md says how to run them."""
