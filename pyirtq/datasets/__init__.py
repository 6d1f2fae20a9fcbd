"""Small example data sets."""
