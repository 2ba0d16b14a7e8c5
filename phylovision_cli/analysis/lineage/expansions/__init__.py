"""Calls expansions, which are clades that far outnumber their sisters, and asks what differs in them across a batch."""
