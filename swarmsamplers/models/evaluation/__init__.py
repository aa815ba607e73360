"""Tests a tuned model on held-out rows, and keeps the results in a folder."""
