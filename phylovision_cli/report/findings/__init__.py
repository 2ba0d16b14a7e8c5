"""Makes the Findings page: its words, and the pictures at its top."""
