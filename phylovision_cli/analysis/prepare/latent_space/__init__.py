"""The space in which cells' expression is compared, and technical measures of each cell."""
