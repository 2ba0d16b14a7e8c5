"""Holds the statistical methods that several analyses share. They take and return arrays, and read no files.

Unless a docstring says otherwise, an array of values has a row for each variable and a column for each cell, and the
cells are in the tree's leaf order. `docs/methods.md` defines the methods and gives their limits.
"""
