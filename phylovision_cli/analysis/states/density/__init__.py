"""Cell-state density, change scores and pseudotime."""
