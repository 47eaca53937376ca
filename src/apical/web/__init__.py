"""The reports and the viewer."""
