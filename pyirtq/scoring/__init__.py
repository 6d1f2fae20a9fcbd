"""Estimating abilities from known item parameters."""
