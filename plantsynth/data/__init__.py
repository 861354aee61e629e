"""A user's files: finding, pairing, decoding, identity, provenance and splits."""
