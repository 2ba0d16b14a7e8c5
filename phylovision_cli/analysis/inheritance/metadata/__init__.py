"""How alike neighbours are in each column of cells."""
