"""Asks how cell states are laid out: which are rare, and what leads to what."""
