"""Maps of the cells in two dimensions, and clusters of like states."""
