"""plotnine views of results, loaded on first use."""
