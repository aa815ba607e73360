"""The rows that a model learns from: their task, their splits and their scaling."""
