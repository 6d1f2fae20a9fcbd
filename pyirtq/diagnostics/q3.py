"""`compute_q3`: Yen's check of local independence, and the dimensionality of the residuals."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pyirtq.core.calls import public
from pyirtq.core.checks import check_float, check_int, make_unique
from pyirtq.core.errors import InputError, ResultWarning, warn
from pyirtq.core.printing import format_table
from pyirtq.core.result import Result, make_lazy
from pyirtq.core.types import Array, TableLike, VectorLike
from pyirtq.diagnostics.dimensionality import tabulate_eigenvalues
from pyirtq.diagnostics.residual_correlations import ResidualCorrelations, correlate_residuals
from pyirtq.diagnostics.samples import (
    MIN_PERSON_COUNT,
    ItemSource,
    parse_weighted_sample,
    resolve_abilities,
)

_MIN_ITEM_COUNT, _MAX_ITEM_COUNT = 3, 3000


class Q3(Result):
    """The result of `compute_q3`.

    Attributes
    ----------
    q3 : pandas.DataFrame
        Items × items: the correlations of the residuals.
    adjusted : pandas.DataFrame
        `q3` minus `mean`, with NA on the diagonal.
    mean : float
        The mean of `q3` over all item pairs.
    limit : float
        The argument `max_q3`.
    flagged_pairs : pandas.DataFrame
        The pairs whose `adjusted` exceeds `limit` and whose `q3` is significantly above 0, largest
        first: `item_1`, `item_2`, `n`, `q3`, `adjusted`, and `p`, adjusted for an item's pairs.
    eigenvalues : pandas.DataFrame
        The five largest eigenvalues of `q3`, simulated on first access: `component`, `observed`,
        the `expected` and `critical` values under the model, `limit` (the larger of `critical` and
        1.2 × `expected`), and `flag`, whether this and all larger eigenvalues exceed their limits.
    """

    q3: pd.DataFrame
    adjusted: pd.DataFrame
    mean: float
    limit: float
    flagged_pairs: pd.DataFrame
    eigenvalues: pd.DataFrame

    def to_string(self, digits: int = 3) -> str:
        """Return the flagged pairs and the eigenvalues, rounded to `digits` decimals."""
        pairs = (
            format_table(self.flagged_pairs.round(digits)) if len(self.flagged_pairs) else "none"
        )
        return (
            f"Yen's Q3 of {len(self.q3)} items: mean {self.mean:.{digits}f}\n\n"
            f"Pairs with an adjusted Q3 above {self.limit:g}:\n{pairs}\n\n"
            f"Eigenvalues of the residual correlations:\n"
            f"{format_table(self.eigenvalues.round(digits))}"
        )


@public
def compute_q3(
    x: ItemSource,
    data: TableLike = None,
    D: float = 1,
    *,
    score: VectorLike = None,
    max_q3: float = 0.2,
    alpha: float = 0.05,
    seed: int = 0,
    case_weights: VectorLike = None,
    missing: VectorLike = None,
) -> Q3:
    """Find item pairs that are locally dependent, and dimensions that the model omits.

    Parameters
    ----------
    x : table or fit
        The metadata of at most 3,000 items, or the result of `est_irt`, `est_mg` or `est_item`,
        which supplies `data` and `D`.
    data : table
        Item scores, examinees × items. A pair uses the examinees who answered both items, and is
        NA if they are fewer than 20.
    D : float
        The scaling constant of the item models.
    score : vector, optional
        The abilities. By default those of `est_item`, or else weighted likelihood estimates.
    max_q3 : float
        The largest acceptable adjusted Q3.
    alpha : float
        The largest probability with which a locally independent item is in a flagged pair, and
        the level of the critical eigenvalues.
    seed : int
        The seed of the simulated eigenvalues.
    case_weights : vector, optional
        A frequency or a survey weight per row; by default those of the fit.
    missing : scalar or vector, optional
        Codes of missing responses, besides NA.

    Returns
    -------
    Q3
        The matrices, the flagged pairs and the eigenvalues. It has a `plot`.

    Examples
    --------
    >>> from pyirtq import compute_q3, est_irt, load_lsat6
    >>> fit = est_irt(data=load_lsat6(), model="2PLM", cats=2, verbose=False)
    >>> compute_q3(fit).q3.round(2)
          V1    V2    V3    V4    V5
    V1  1.00 -0.18 -0.20 -0.20 -0.18
    V2 -0.18  1.00 -0.39 -0.27 -0.16
    V3 -0.20 -0.39  1.00 -0.33 -0.28
    V4 -0.20 -0.27 -0.33  1.00 -0.12
    V5 -0.18 -0.16 -0.28 -0.12  1.00
    """
    sample = parse_weighted_sample(x, data, D, missing, case_weights)
    limit = check_float(max_q3, "max_q3", minimum=0)
    alpha, seed = check_float(alpha, "alpha", above=0, below=1), check_int(seed, "seed")
    if len(sample.bank) > _MAX_ITEM_COUNT:
        raise InputError(
            t"`x` has {len(sample.bank):,} items; the limit for Q3 is {_MAX_ITEM_COUNT:,}. "
            t"Pass a subset of the items, with `score` from all of them."
        )
    theta = resolve_abilities(sample, score)

    residuals = correlate_residuals(sample.bank, sample.responses, theta, sample.frequencies)
    if len(sample.bank) < _MIN_ITEM_COUNT:
        residuals.correlation[:] = np.nan
    pair_values = np.where(np.eye(len(sample.bank), dtype=bool), np.nan, residuals.correlation)
    mean = float(np.nansum(pair_values) / np.isfinite(pair_values).sum())

    _warn_if_undefined(residuals)
    is_default = score is None and sample.fitted_theta is None
    # The eigenvalues are computed later, when the caller may have changed `data` or `score`.
    sample = replace(sample, responses=sample.responses.take(np.arange(len(theta))))
    ids = pd.Index(make_unique(sample.bank.ids.tolist()))
    return Q3(
        q3=pd.DataFrame(residuals.correlation, index=ids, columns=ids),
        adjusted=pd.DataFrame(pair_values - mean, index=ids, columns=ids),
        mean=mean,
        limit=limit,
        flagged_pairs=_tabulate_flagged_pairs(ids.to_numpy(), residuals, mean, limit, alpha),
        eigenvalues=make_lazy(
            tabulate_eigenvalues, sample, theta.copy(), residuals, is_default, alpha, seed
        ),
    )


def _tabulate_flagged_pairs(
    ids: Array, residuals: ResidualCorrelations, mean: float, limit: float, alpha: float
) -> pd.DataFrame:
    first, second = np.nonzero(np.triu(residuals.correlation - mean > limit, 1))
    partner_counts = np.isfinite(residuals.correlation).sum(axis=1) - 1
    test_counts = np.maximum(partner_counts[first], partner_counts[second])
    # Estimating the abilities only lowers Q3, so the test against 0 is conservative.
    p = ndtr(-residuals.z[first, second]) * test_counts
    q3 = residuals.correlation[first, second]
    columns = {
        "item_1": ids[first],
        "item_2": ids[second],
        "n": residuals.n[first, second],
        "q3": q3,
        "adjusted": q3 - mean,
        "p": p,
    }
    order = np.argsort(-q3, kind="stable")
    return pd.DataFrame({name: values[order[p[order] < alpha]] for name, values in columns.items()})


def _warn_if_undefined(residuals: ResidualCorrelations) -> None:
    item_count = len(residuals.n)
    pairs = np.triu_indices(item_count, 1)
    undefined_mask = np.isnan(residuals.correlation[pairs])
    # That two items are in different booklets is no cause for a warning.
    undefined_count = (undefined_mask & ((residuals.n[pairs] > 0) | undefined_mask.all())).sum()
    if item_count < _MIN_ITEM_COUNT:
        warn(
            t"Q3 is NA: `x` has {item_count} of the {_MIN_ITEM_COUNT} items needed.", ResultWarning
        )
    elif undefined_count:
        warn(
            t"Q3 is NA for {undefined_count} of {len(undefined_mask)} item pairs: fewer than "
            t"{MIN_PERSON_COUNT} examinees answered both items, or a residual is constant.",
            ResultWarning,
        )
