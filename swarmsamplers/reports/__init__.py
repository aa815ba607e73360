"""Scores, figures and HTML pages."""
