"""The ranking of results, the members and leaders that follow from it, and whose turn is next."""
