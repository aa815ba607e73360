"""From a file to cells, a schema and numbers. It knows no model."""

MAX_CELLS = 250_000_000
