"""Linking of item parameters and equating of scores."""
