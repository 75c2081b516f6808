"""The values that every layer shares: clouds, labels, settings, errors and metrics."""
