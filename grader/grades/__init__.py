"""From a raw score to a grade: the scale, hand-graded parts, lateness and overrides."""
