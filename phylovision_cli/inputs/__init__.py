"""One reader for each kind of file, and matching by name."""
