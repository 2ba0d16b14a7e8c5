"""The report's payload and page."""
