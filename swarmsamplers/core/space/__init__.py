"""Parameters: their ranges, how those change, when each is asked for, and which values were tried."""
