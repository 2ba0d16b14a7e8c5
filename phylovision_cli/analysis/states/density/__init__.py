"""Estimates the density of cell states, the genes that change in rare states, and pseudotime."""
