"""Asks what happened on the tree: its edits, its changes of state and its growth."""
