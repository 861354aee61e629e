"""Each job timed through the command line, beside the plain way of doing it."""
