"""Apical's speed against its baselines, and its accuracy on a simulated heart."""
