"""Holds what the command line and the Python interface share: the options, their checking, and progress."""
