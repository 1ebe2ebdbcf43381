"""`grader review`: the web app for grading by hand."""
