"""Rebuilding the encoder that fewpoint ships: simulated scenes, scanners, and the training run."""
