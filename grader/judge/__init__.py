"""Grade a submission: find each exercise in it, run the tests, then score and explain them."""
