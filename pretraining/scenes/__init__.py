"""Random scenes: a terrain, and the things that stand on it."""
