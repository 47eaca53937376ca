"""The OSA network and its trainer. No other package imports PyTorch."""
