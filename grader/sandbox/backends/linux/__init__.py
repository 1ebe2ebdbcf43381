"""Confined guests. `backend.py` runs in the judge, and the rest in the fork server."""
