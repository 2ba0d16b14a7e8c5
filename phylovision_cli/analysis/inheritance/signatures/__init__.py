"""Gene sets: scores, heritability and clusters."""
