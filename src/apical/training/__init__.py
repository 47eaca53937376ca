"""Data sets, training and scoring. No other package imports PyTorch."""
