"""What an output folder keeps: each clip's result, a person's corrections, and the run's ledger."""
