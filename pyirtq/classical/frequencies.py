"""The frequency table of total scores."""

import itertools

import numpy as np
import pandas as pd

from pyirtq.classical.analysis import Rounding, parse_rounding
from pyirtq.core.calls import public
from pyirtq.core.checks import R_INTEGER_NA, to_vector
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import Array, Floats, Ints, VectorLike

_MAX_RANGE = 1_000_000
_INTEGER_TOLERANCE = 1e-8


@public
def freq_score(
    score: VectorLike, missing: VectorLike = None, *, rounded: bool = True
) -> pd.DataFrame:
    """Count the examinees at each total score, from the minimum to the maximum.

    Parameters
    ----------
    score : vector
        Whole numbers, also as text or categories. They may span up to a million.
    missing : scalar or vector, optional
        Codes for a missing score. Missing scores are excluded, with a warning.
    rounded : bool, default True
        Round percentages to two decimals, as R does.

    Returns
    -------
    pandas.DataFrame
        Columns score, freq, pct and cum_pct.

    Examples
    --------
    >>> from pyirtq import freq_score
    >>> freq_score([1, 3, 4, 4])
       score  freq   pct  cum_pct
    0      1     1  25.0     25.0
    1      2     0   0.0     25.0
    2      3     1  25.0     50.0
    3      4     2  50.0    100.0
    """
    rounding = parse_rounding(rounded)
    inverse, labels = _factorize_values(score, "score")
    values = _parse_labels(labels)
    codes = _parse_labels(_factorize_values([] if missing is None else missing, "missing")[1])
    valid_mask = ~np.isnan(values) & ~np.isin(values, [*codes, R_INTEGER_NA])
    counts = np.bincount(inverse + 1, minlength=len(labels) + 1)[1:][valid_mask]
    if not valid_mask.any():
        raise InputError(t"`score` has no value that isn't missing; give at least one score.")
    integers = _to_integers(values[valid_mask])
    if missing_count := len(inverse) - counts.sum():
        non_numeric = labels[np.isnan(values)]
        detail = f", counting {format_values(non_numeric)} as missing" if len(non_numeric) else ""
        warn(t"{missing_count} missing score(s) were excluded{detail}.", DataWarning)
    freq = np.bincount(integers - integers.min(), counts).astype(np.intp)
    return make_frequency_table(int(integers.min()), freq, rounding)


def make_frequency_table(min_score: int, freq: Ints, rounding: Rounding) -> pd.DataFrame:
    """Return the table of `freq`, the counts of the scores from `min_score` up."""
    pct = 100 * freq / freq.sum()
    # Fixed-point summation is exact, so no accumulated error changes a rounding tie.
    units = itertools.accumulate(map(int, (pct * 2.0**128).tolist()))
    cumulative = np.array(list(units), dtype=float) / 2.0**128
    return pd.DataFrame(
        {
            "score": min_score + np.arange(len(freq)),
            "freq": freq,
            "pct": rounding.round_percent(pct),
            "cum_pct": rounding.round_percent(cumulative),
        }
    )


def _factorize_values(values: VectorLike, name: str) -> tuple[Ints, Array]:
    vector = to_vector(values, name)
    try:
        if vector.dtype.kind not in "biufO":
            raise TypeError(vector.dtype)
        # Without `size_hint`, pandas allocates a hash table entry per element.
        return pd.factorize(vector, size_hint=1024)
    except TypeError, ValueError:
        raise InputError(t"`{name}` must hold whole numbers, one per examinee.") from None


def _parse_labels(labels: Array) -> Floats:
    """Convert `labels` to floats. Non-numeric text becomes NaN, as in R."""
    if labels.dtype != object:
        return labels.astype(float)
    texts = [int(label) if isinstance(label, bool) else label for label in labels]
    return np.asarray(pd.to_numeric([str(text) for text in texts], errors="coerce"), dtype=float)


def _to_integers(values: Floats) -> Ints:
    integers = np.rint(values)
    if (invalid_mask := ~(abs(values - integers) <= _INTEGER_TOLERANCE)).any():
        raise InputError(
            t"`score` has {format_values(values[invalid_mask].tolist())}, but the table counts "
            t"integers. Round or bin the scores first."
        )
    if np.ptp(integers) > _MAX_RANGE or abs(integers).max() > 2**53:
        raise InputError(
            t"`score` runs from {integers.min():g} to {integers.max():g}, but the table has a "
            t"row per integer, up to {_MAX_RANGE:,}. Pass a missing code as `missing`."
        )
    return integers.astype(np.intp)
