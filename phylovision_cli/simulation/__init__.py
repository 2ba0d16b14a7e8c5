"""Simulates lineage-tracing experiments with known answers, for `phylovision simulate`, the tests and calibration."""
