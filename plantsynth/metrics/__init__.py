"""Pure functions that callbacks and reports share."""
