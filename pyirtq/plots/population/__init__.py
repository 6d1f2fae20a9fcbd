"""Plots of populations against cut scores, and the Wright map."""
