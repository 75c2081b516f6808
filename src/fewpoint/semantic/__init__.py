"""Semantic segmentation from few labels: the learner, pseudo-labels, the estimate and active learning."""
