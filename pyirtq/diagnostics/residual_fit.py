"""`compute_residual_fit`: the size of each item's misfit, as mean squares and as RMSD.

Shapes: N persons, J items, C score categories counted over all items, Q nodes.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri, ndtri

from pyirtq.core.calls import public
from pyirtq.core.checks import check_float, check_interval, to_str
from pyirtq.core.errors import InputError, ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.tables import check_row_order
from pyirtq.core.types import Array, Floats, Ints, TableLike, VectorLike
from pyirtq.diagnostics.mean_squares import compute_mean_squares
from pyirtq.diagnostics.posteriors import compute_sample_posteriors, estimate_normal_populations
from pyirtq.diagnostics.samples import (
    MIN_PERSON_COUNT,
    CalibratedSample,
    ItemSource,
    parse_weighted_sample,
    resolve_abilities,
)
from pyirtq.irt.bank import ItemBank
from pyirtq.numerics.blocks import sum_blocks
from pyirtq.residuals.group_labels import factorize_group_labels
from pyirtq.responses.blocks import Responses

_MAX_GROUPS = 500


class _Rmsd(NamedTuple):
    """(J,) arrays; NaN for an item with too few responses."""

    n: Ints
    value: Floats
    null_mean_square: Floats
    """The expectation of `value`² that sampling error alone causes."""

    def compute_limit(self, max_rmsd: float, alpha: float) -> Floats:
        """Return `max_rmsd`, or the critical value at level `alpha` if that is larger."""
        # Of all quadratic forms with one mean, a scaled χ²(1) has the heaviest upper tail.
        return np.asarray(np.maximum(max_rmsd, np.sqrt(chdtri(1, alpha) * self.null_mean_square)))


@public
def compute_residual_fit(
    x: ItemSource,
    data: TableLike = None,
    D: float = 1,
    *,
    score: VectorLike = None,
    group: VectorLike = None,
    infit_range: VectorLike = (0.8, 1.2),
    max_rmsd: float = 0.1,
    alpha: float = 0.05,
    case_weights: VectorLike = None,
    missing: VectorLike = None,
) -> pd.DataFrame:
    """Measure how far each item's responses are from its model, and flag material misfit.

    Parameters
    ----------
    x : table or fit
        Item metadata, or the result of `est_irt`, `est_mg` or `est_item`, which supplies `data`,
        `D` and its ability distribution. Otherwise a normal distribution is estimated.
    data : table
        Item scores, examinees × items. Missing responses are left out.
    D : float
        The scaling constant of the item models.
    score : vector, optional
        The abilities for `infit` and `outfit`. By default those of `est_item`, or else weighted
        likelihood estimates.
    group : vector, optional
        A label per examinee, for the RMSD in each group under its own normal distribution.
        By default the groups of `est_mg`.
    infit_range : (float, float)
        The acceptable values of `adjusted_infit`.
    max_rmsd : float
        The largest acceptable RMSD.
    alpha : float
        The largest probability with which `flag`, or any group's flag, marks a fitting item.
    case_weights : vector, optional
        A frequency or a survey weight per row; by default those of the fit.
    missing : scalar or vector, optional
        Codes of missing responses, besides NA.

    Returns
    -------
    pandas.DataFrame
        A row per item: `id`; `n`, its number of responses; Wright and Masters' `infit` and
        `outfit`; `rmsd`; `adjusted_infit`, which predicts each response from the examinee's other
        responses and so has the expectation 1, with its `infit_z`; `critical_rmsd`, the larger of
        `max_rmsd` and what sampling error can cause; and `flag`, whether `rmsd` exceeds it or
        `adjusted_infit` is both significant and outside `infit_range`. Each group adds `n_LABEL`,
        `rmsd_LABEL` and `flag_LABEL`. Fewer than 20 responses give NA and no flag.
        `pyirtq.plot` draws this table.

    Examples
    --------
    >>> from pyirtq import compute_residual_fit, est_irt, load_lsat6
    >>> fit = est_irt(data=load_lsat6(), model="2PLM", cats=2, verbose=False)
    >>> compute_residual_fit(fit)[["id", "infit", "adjusted_infit", "rmsd", "flag"]].round(3)
       id  infit  adjusted_infit   rmsd   flag
    0  V1  0.695           0.999  0.001  False
    1  V2  0.824           1.000  0.001  False
    2  V3  0.722           1.000  0.000  False
    3  V4  0.829           1.000  0.001  False
    4  V5  0.804           1.000  0.001  False
    """
    sample = parse_weighted_sample(x, data, D, missing, case_weights)
    lower, upper = check_interval(infit_range, "infit_range")
    max_rmsd = check_float(max_rmsd, "max_rmsd", minimum=0)
    alpha = check_float(alpha, "alpha", above=0, below=1)
    group_codes, labels = _parse_groups(group, sample)
    bank, responses, frequencies = sample.bank, sample.responses, sample.frequencies

    posteriors = compute_sample_posteriors(sample)
    mean_squares = compute_mean_squares(sample, resolve_abilities(sample, score), posteriors)
    rmsd = _compute_rmsd(bank, responses, frequencies, posteriors.nodes, posteriors.weights)

    # The two criteria of `flag` share `alpha` equally, and so do the groups.
    limit = rmsd.compute_limit(max_rmsd, alpha / 2)
    is_outside = (mean_squares.adjusted_infit < lower) | (mean_squares.adjusted_infit > upper)
    is_significant = abs(mean_squares.infit_z) > ndtri(1 - alpha / 4)
    columns: dict[str, Any] = {
        "id": bank.ids,
        "n": rmsd.n,
        "infit": mean_squares.infit,
        "outfit": mean_squares.outfit,
        "rmsd": rmsd.value,
        "adjusted_infit": mean_squares.adjusted_infit,
        "infit_z": mean_squares.infit_z,
        "critical_rmsd": limit,
        "flag": (rmsd.value > limit) | (is_outside & is_significant),
    }
    _warn_if_undefined(bank.ids[np.isnan(mean_squares.infit)], "Residual fit")
    if group is not None:
        posteriors = estimate_normal_populations(sample, group_codes)
    for code, label in enumerate(labels):
        members = np.flatnonzero(group_codes == code)
        rmsd = _compute_rmsd(
            bank,
            responses.take(members),
            frequencies[members],
            posteriors.nodes,
            posteriors.weights[members],
        )
        is_flagged = rmsd.value > rmsd.compute_limit(max_rmsd, alpha / len(labels))
        columns |= {f"n_{label}": rmsd.n, f"rmsd_{label}": rmsd.value, f"flag_{label}": is_flagged}
        _warn_if_undefined(
            bank.ids[np.isnan(rmsd.value) & (rmsd.n > 0)], f"RMSD in group {label!r}"
        )
    return pd.DataFrame(columns)


def _parse_groups(group: VectorLike, sample: CalibratedSample) -> tuple[Ints, list[str]]:
    """Return each person's index into the labels; a missing label has the index after the last."""
    if group is None:
        names = list(sample.distributions)
        return sample.population_codes, names if len(names) > 1 else []
    check_row_order(group, sample.scores.labels, "group")
    codes, labels = factorize_group_labels(group, len(sample.responses))
    if len(labels) > _MAX_GROUPS:
        raise InputError(t"`group` has {len(labels)} distinct labels; the limit is {_MAX_GROUPS}.")
    return np.where(codes < 0, len(labels), codes), [to_str(label) for label in labels]


def _compute_rmsd(
    bank: ItemBank, responses: Responses, frequencies: Floats, nodes: Floats, posterior: Floats
) -> _Rmsd:
    """Compare the item curves with the proportions of pseudo-counts from the (N, Q) `posterior`.

    A node is weighted by the posterior mass of the item's respondents, and the squared deviations
    are averaged over the item's categories.
    """
    categories, probabilities = bank.categories, bank.compute_probabilities(nodes)
    blocks = responses.split_persons(2 * len(nodes))
    sums = sum_blocks(partial(_sum_pseudo_counts, responses, frequencies, posterior), blocks)
    # Obtained by subtraction, the count of score 0 can be slightly negative.
    counts, squares = np.hsplit(np.maximum(sums, 0), 2)
    totals = categories.sum_by_item(counts)
    n = np.rint(totals.sum(axis=1)).astype(np.intp)
    precision = np.where(totals > 1e-6, 1 / totals, 0)

    deviations = (counts - totals[categories.item] * probabilities) ** 2
    # For each score k, the sum over categories of (indicator of k − probability)².
    distances = 1 - 2 * probabilities + categories.sum_by_item(probabilities**2)[categories.item]
    divisor = np.where(n < MIN_PERSON_COUNT, np.nan, n * bank.cats)
    mean_square, null_mean_square = (
        np.vecdot(categories.sum_by_item(terms), precision) / divisor
        for terms in (deviations, squares * distances)
    )
    return _Rmsd(n, np.sqrt(mean_square), null_mean_square)


def _sum_pseudo_counts(
    responses: Responses, frequencies: Floats, posterior: Floats, rows: slice
) -> Floats:
    """Return each category's (C, 2 Q) sums of the posterior weights and of their squares."""
    weights = posterior[rows] * frequencies[rows, None]
    terms = np.hstack([weights, weights * posterior[rows]])
    return responses.make_indicators(rows).sum_by_category(terms)


def _warn_if_undefined(ids: Array, statistic: str) -> None:
    if len(ids):
        warn(
            t"{statistic} is NA for item {format_values(ids)}: it needs {MIN_PERSON_COUNT} "
            t"examinees with a response to the item and to at least one other.",
            ResultWarning,
        )
