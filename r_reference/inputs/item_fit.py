"""Items and responses for the fit statistics."""

import numpy as np
import pandas as pd

import pyirtq
from r_reference.inputs.dif import replace_values

__all__ = ["replace_values"]

NA = np.nan
MIXED = pd.DataFrame(
    [
        ("I1", 2, "3PLM", 1.3, -0.4, 0.15, NA),
        ("I2", 3, "GRM", 1.2, -0.8, 0.6, NA),
        ("I3", 2, "2PLM", 0.9, 0.5, NA, NA),
        ("I4", 4, "GPCM", 1.0, -0.9, 0.1, 0.8),
        ("I5", 2, "1PLM", 1.0, -1.0, NA, NA),
        ("I6", 2, "3PLM", 1.6, 0.9, 0.2, NA),
        ("I7", 2, "2PLM", 1.4, 0.0, NA, NA),
        ("I8", 2, "1PLM", 1.0, 0.3, NA, NA),
    ],
    columns=["id", "cats", "model", "par.1", "par.2", "par.3", "par.4"],
)
BINARY = MIXED[MIXED["cats"] == 2].iloc[:, :6].reset_index(drop=True)


def insert_missing(scores, proportion=0.1, code=NA):
    return np.where(pyirtq.runif(scores.size).reshape(scores.shape) < proportion, code, scores)
