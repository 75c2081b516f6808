"""Scanners of random makes, and what happens to their points before anyone opens the file."""
