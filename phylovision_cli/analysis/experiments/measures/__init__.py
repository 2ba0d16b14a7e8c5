"""Measures each clone of a batch, and tests how those measures differ between conditions."""
