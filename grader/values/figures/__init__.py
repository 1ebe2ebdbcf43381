"""Build the figure that shows how two values differ."""
