"""The ways to start a guest. `choose.py` picks one."""
