"""Heritable genes and their modules."""
