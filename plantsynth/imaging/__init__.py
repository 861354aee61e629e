"""Reading, cutting, composing and writing pictures."""
