"""A result in a terminal."""
