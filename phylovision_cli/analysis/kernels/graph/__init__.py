"""Which cells are neighbours, and how alike neighbours are."""
