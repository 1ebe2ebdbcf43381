"""What the exception says when student code tries something that the sandbox forbids."""

PROCESSES = "Graded code cannot start other processes or programs"
NETWORK = "Graded code cannot use the network"
LINKS = "Graded code cannot make links"
