"""The user's classes and labels: their edits, their history and their files."""
