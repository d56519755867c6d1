"""What a query returns: patterns in order, as objects, JSON or a data frame."""
