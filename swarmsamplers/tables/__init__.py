"""From a file to cells, a schema and numbers. It knows no model, and prints nothing."""
