"""Voxel pyramid, features, neighbours and tiles: arrays in, arrays out."""
