"""Accuracy and consistency of classifications, and the impact of cut scores."""
