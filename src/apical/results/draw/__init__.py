"""Pictures of the sector alone, with outlines and curves."""
