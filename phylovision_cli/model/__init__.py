"""Defines the types that every layer shares, such as the tree, the dataset, the settings and the results.

A few small helpers for names, messages and the operating system are here too. Nothing here imports another layer.
"""
