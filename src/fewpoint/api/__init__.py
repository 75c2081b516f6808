"""One module for each function of the Python API, which the commands call too."""
