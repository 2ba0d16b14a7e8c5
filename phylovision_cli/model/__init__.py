"""Frozen, typed values shared by all layers. Nothing here reads an input or writes an output."""
