"""Turns results into the offline HTML report: its words, its encoded data, and figures drawn from it for print."""
