"""The edits behind the tree: which branches they support, and how much of them was read."""
