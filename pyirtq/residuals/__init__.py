"""Residuals for the DIF, drift and fit tests, at given abilities or leaving one response out."""
