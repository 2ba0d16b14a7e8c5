"""The command line: options, progress, and the one place that catches errors."""
