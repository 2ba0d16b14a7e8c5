"""About ten groups of relatives."""
