"""`grader similar`: find submissions that share rare code."""
