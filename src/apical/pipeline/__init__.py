"""From a clip to its analysis, and from analyses to a study."""
