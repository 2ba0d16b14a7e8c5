"""What a tree of this size and shape could have shown, for a report that finds nothing."""
