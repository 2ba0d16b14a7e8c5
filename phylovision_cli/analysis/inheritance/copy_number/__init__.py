"""Finds the gains and losses of chromosomes on the branches of the tree, and what they explain."""
