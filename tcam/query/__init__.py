"""Asks questions of an index: SQL, search and grounding."""
