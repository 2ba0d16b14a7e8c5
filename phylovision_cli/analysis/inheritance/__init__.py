"""Asks what is inherited, how strongly, for how long and since when."""
