"""Ability distributions of populations, from plausible values."""
