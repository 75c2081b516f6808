"""Training the papers' backbones on crops of raw points, and predicting with them."""
