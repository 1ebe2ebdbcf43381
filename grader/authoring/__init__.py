"""Start a course, generate the students' edition from it, verify it, and release it."""
