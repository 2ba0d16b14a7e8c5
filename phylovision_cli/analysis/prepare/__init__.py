"""Prepares what the other analyses build on: the latent space, the maps, the neighbours and the clusters."""
