"""Subclasses of plotnine's plot, geoms and facets."""
