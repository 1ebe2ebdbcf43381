"""Find and load a course. Nothing here runs its code."""
