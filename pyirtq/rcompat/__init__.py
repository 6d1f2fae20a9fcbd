"""R's random numbers, rounding and generics."""
