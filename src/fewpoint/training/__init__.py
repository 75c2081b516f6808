"""The training loop that every network runs through, with its checkpoints and torchrun."""
