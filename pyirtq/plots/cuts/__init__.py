"""Plots of ratings and cut scores."""
