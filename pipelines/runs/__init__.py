"""What each command runs: it chooses an executor, hands it the work, and records the run."""
