"""Asks what clones, times and conditions have in common, and how they differ."""
