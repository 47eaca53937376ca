"""A public name for what `apical.cine` says of a file's header."""
