"""Differential item functioning and item parameter drift."""
