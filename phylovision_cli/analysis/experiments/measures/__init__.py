"""One value for each clone of a batch, and how those differ between conditions."""
