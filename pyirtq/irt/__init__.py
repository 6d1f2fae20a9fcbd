"""The IRT core: item banks, responses, item models, quadrature, likelihood, summed scores."""
