"""Scores the user's gene sets (signatures) in each cell, and tests which are inherited and which plastic."""
