"""Instance segmentation: from labels to masks, and from affinities or classes to object ids."""
