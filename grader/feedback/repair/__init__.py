"""Find a faulty line by finding a small edit to it that makes the function pass.

The judge makes the edits and compares the answers, and a guest runs the edited code.
"""
