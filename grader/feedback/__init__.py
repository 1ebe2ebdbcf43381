"""Explain failed tests: one finding per cause.

Findings draw only on the student's source, on public tests, and on shown cases answered by a
guest that has seen no secret. Of a hidden test they use only the outcome, and the kind of failure.
"""
