"""Train the networks that mark the fan and what is drawn over it, on generated screens."""
