"""The graders under comparison, each set up for the benchmark's exercise."""
