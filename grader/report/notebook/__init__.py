"""A student's notebook as HTML that is safe to open. Needs the extra `instructor`."""
