"""Rules on code, judged from the source."""
