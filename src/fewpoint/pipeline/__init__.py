"""From scans and labels to a model, and from a model to classified scans."""
