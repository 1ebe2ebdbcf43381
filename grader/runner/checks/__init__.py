"""Checks of what is no result of a call: variables, plots and the run of a script."""
