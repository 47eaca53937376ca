"""Many files: inventory, workers and resuming."""
