"""Tests against drift: traits that change independently down one tree correlate, cluster and mark clades by chance."""
