"""The three cut-score methods for item descriptor matching (IDM) ratings."""
