"""Ranks genes, modules and signatures by the columns that the user names with `--trait`."""
