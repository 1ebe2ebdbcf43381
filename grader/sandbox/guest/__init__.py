"""The code that runs inside a guest, beside the student's. None of it is trusted."""
