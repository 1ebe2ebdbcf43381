"""Grade a class, or one submission, into an output folder."""
