"""Files to parts (`reader.py`, with `formats/`), and parts to a Dataset (`matching/`)."""
