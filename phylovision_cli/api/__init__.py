"""Implements the Python interface, which the package `phylovision` makes public. It runs the command's pipeline."""
