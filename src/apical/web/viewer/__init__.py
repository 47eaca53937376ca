"""The local page for reviewing and correcting results."""
