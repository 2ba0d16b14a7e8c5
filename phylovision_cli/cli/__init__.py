"""Implements the command line: its commands, `--config`, the help, and the one place that catches errors."""
