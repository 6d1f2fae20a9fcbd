"""Whole jobs that chain the readers and the analyses."""
