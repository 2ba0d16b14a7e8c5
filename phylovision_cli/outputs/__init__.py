"""Writes the results folder (tables, `results.h5ad` and `run.json`), reads it back, and replaces outputs safely."""
