"""Score a model against experts' labels."""
