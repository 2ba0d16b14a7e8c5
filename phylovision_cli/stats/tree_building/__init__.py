"""Builds a dated lineage tree from a recorder's edits. Start reading at `build.py`, which names the steps."""
