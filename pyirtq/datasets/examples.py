"""Small example data sets."""

import itertools

import numpy as np
import pandas as pd

from pyirtq.core.checks import make_numbered_names

# The frequency of each response pattern, from 00000, 00001, ... to 11111.
_LSAT6_PATTERN_COUNTS = (
    *(3, 6, 2, 11, 1, 1, 3, 4, 1, 8, 0, 16, 0, 3, 2, 15),
    *(10, 29, 14, 81, 3, 28, 15, 80, 16, 56, 21, 173, 11, 61, 28, 298),
)


def load_lsat6() -> pd.DataFrame:
    """Load 1,000 examinees' scores on five items of the Law School Admission Test, section 6.

    Rebuilt from the 32 pattern counts in Bock, R. D., & Lieberman, M. (1970). Fitting a
    response model for n dichotomously scored items. Psychometrika, 35, 179–197.

    Returns
    -------
    pandas.DataFrame
        Columns item.1 to item.5, scored 0 or 1; rows sorted by response pattern.

    Examples
    --------
    >>> from pyirtq import load_lsat6
    >>> load_lsat6().mean().tolist()
    [0.924, 0.709, 0.553, 0.763, 0.87]
    """
    patterns = np.array(list(itertools.product((0, 1), repeat=5)))
    scores = np.repeat(patterns, _LSAT6_PATTERN_COUNTS, axis=0)
    return pd.DataFrame(scores, columns=make_numbered_names("item.", 5))


def load_rating_panel() -> pd.DataFrame:
    """Load eatPrep's artificial example panel: two raters' levels, 1 to 5, for 15 items.

    Returns
    -------
    pandas.DataFrame
        Columns item, est (the item's difficulty), Rater1 and Rater2.

    Examples
    --------
    >>> from pyirtq import load_rating_panel
    >>> load_rating_panel().head(2)
      item    est  Rater1  Rater2
    0   I1  300.0       1       2
    1   I2  325.0       2       1
    """
    return pd.DataFrame(
        {
            "item": make_numbered_names("I", 15),
            "est": np.linspace(300, 650, 15),
            "Rater1": [1, 2, 1, 3, 2, 4, 3, 2, 5, 3, 4, 5, 4, 5, 4],
            "Rater2": [2, 1, 3, 1, 2, 3, 4, 3, 4, 5, 3, 4, 5, 4, 5],
        }
    )
