"""Columns of cell metadata on the tree."""
