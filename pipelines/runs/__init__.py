"""Plans a run, has an executor do its work, and records it."""
