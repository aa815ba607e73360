"""Turns a file into named columns of cells, and writes such a table. Nothing here gives a cell a meaning."""
