"""Parts matched by name into a Dataset. Nothing here opens a file."""
