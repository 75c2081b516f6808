"""The papers' experiments: their data sets, their settings, and the sparse labels that they train on."""
