"""Rebuilding the encoder that fewpoint ships: simulated districts, scanners, and the training run."""
