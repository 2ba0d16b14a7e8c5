"""Tables, results.h5ad and the report."""
