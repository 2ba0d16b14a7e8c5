"""Runs many clones: it reads the sample sheet, runs each clone here or on a cluster, and writes their index."""
