"""A reader for each format. They give parts as they were written, and compare no file with another."""
