"""Statistics that several analyses share. They take arrays, with a row for each variable and a column for each cell."""
