"""`grader canvas`: fetch submissions and post grades through the API."""
