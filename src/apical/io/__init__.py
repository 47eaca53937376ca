"""Files to and from the core types."""
