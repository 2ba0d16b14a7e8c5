"""Reads the user's inputs in two steps: `formats/` turns files into parts, and `matching/` parts into a Dataset.

`reader.py` calls both, and is the place to begin.
"""
