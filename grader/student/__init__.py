"""The student's loop: check, watch, hint and submit, in a terminal or in a notebook."""
