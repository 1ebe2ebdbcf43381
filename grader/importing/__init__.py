"""`grader import`: make a course from an nbgrader course or an Otter master notebook."""
