"""Comparisons with R: call trees, the comparer, script replay and the recorded differences."""
