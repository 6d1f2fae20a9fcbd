"""Score codes, dense or long, and missingness by design. No item models."""
