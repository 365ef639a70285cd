"""Reading users' files, and exporting results as files."""
