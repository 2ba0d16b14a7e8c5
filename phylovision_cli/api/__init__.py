"""The Python interface, which the package `phylovision` makes public. It runs what the command runs."""
