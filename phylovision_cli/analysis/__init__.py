"""A folder for each analysis. `plan.py` lists them, and `kernels/` holds the statistics that they share."""
