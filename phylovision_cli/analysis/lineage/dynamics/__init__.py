"""Lineage dynamics: what the shape of the tree and its labels say."""
