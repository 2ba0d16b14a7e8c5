"""Frozen, typed values shared by all layers. Nothing here touches a file."""
