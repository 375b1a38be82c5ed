"""Studies as they are read, built into records and loaded."""
