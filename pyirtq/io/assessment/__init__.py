"""Readers of response files, answer keys, ratings and item banks."""
