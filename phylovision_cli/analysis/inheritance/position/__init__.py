"""Whether relatives sit together in the tissue."""
