"""Tests each gene for inheritance, and finds the genes that are heritable in many clones of a batch."""
