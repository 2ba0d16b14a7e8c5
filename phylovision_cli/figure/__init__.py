"""Figures from a script, drawn by a report's own code in a headless browser."""
