"""Banks, rules for English, and the scoring of a text against an object."""
