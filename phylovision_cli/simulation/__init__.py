"""Simulated clones with a known truth."""
