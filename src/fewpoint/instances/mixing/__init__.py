"""Training and running the mixing backbone, which learns affinities between nearby nodes."""
