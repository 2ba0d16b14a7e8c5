"""Heritability and plasticity of cell states on a lineage tree."""

__version__ = "0.3.0"
