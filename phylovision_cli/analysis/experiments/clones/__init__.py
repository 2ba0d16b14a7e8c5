"""In a forest: the states in each clone, and which states share clones."""
