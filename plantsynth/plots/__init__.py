"""Charts and contact sheets, as pictures."""
