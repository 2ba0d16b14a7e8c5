"""Holds the analyses, in five groups. `plan.py` lists them in order, and `study.py` is what each one is given."""
