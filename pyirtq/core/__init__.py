"""Errors, configuration, results, argument checks, printing and progress."""
