"""Matches the parts to one another and decides what their names and values mean, without opening any file.

`match_parts` in `assemble.py` calls the other modules in order.
"""
