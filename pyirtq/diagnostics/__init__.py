"""Item fit, person fit and model fit."""
