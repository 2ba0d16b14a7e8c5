"""The branch at which a score changes by more than drift explains."""
