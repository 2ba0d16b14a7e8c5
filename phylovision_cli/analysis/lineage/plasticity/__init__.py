"""How often each label must have changed on the tree."""
