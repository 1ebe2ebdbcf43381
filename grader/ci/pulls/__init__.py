"""Grades a class's open pull requests from the instructor's side. Needs the extra `github`."""
