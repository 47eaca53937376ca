"""The only step that needs pixels or a model: the networks, and the valve."""
