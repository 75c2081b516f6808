"""Predicting scans of any size: tile by tile, file by file, on threads or on Dask."""
