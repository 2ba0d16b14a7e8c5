"""Holds a reader for each format. Each gives parts as they were written, and compares no file with another."""
