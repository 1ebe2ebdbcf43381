"""Find a student's files and turn them into blocks of code. Nothing here runs that code."""
