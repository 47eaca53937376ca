"""Generated volume curves, and the fitting of the network that reads their phases."""
