"""Files and objects of other IRT programs."""
