"""The search itself. It imports no host."""
