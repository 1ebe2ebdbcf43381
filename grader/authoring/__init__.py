"""Start a course, generate the students' edition from it, prove it, and release it."""
