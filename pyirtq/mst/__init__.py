"""Multistage tests."""
