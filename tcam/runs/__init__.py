"""Plans an indexing run, and works through it in rounds on any executor."""
