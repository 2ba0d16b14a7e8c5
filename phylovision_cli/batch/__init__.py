"""Many clones: the sample sheet, where the work runs, and the page that compares them."""
