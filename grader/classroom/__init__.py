"""A whole class: its download, its grading, its gradebook."""
