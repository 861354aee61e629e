"""One training procedure a file."""
