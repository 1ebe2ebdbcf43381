"""`grader export gradescope`: an autograder, and what it runs."""
