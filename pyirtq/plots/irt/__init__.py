"""Plots of item curves, item fit, DIF, linking and multistage tests."""
