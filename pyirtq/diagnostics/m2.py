"""`compute_m2`: Maydeu-Olivares and Joe's test of overall fit, and Cai and Monroe's C2."""

from string.templatelib import Template

import numpy as np
import pandas as pd
from scipy.linalg import LinAlgError, block_diag, cholesky, solve_triangular
from scipy.special import chdtrc, chndtr, chndtrinc

from pyirtq.calibration.results import EstIrt, EstMg, get_fit_weights
from pyirtq.core.calls import public
from pyirtq.core.checks import check_float
from pyirtq.core.errors import InputError, ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.printing import format_table
from pyirtq.core.result import Result
from pyirtq.core.types import Bools, Floats, TableLike, VectorLike
from pyirtq.diagnostics.case_weights import make_repeated_rows
from pyirtq.diagnostics.margins import Margins, sum_observed_scores
from pyirtq.diagnostics.parameters import (
    find_distribution_parameters,
    index_item_parameters,
)
from pyirtq.diagnostics.posteriors import compute_sample_posteriors
from pyirtq.diagnostics.samples import (
    MIN_PERSON_COUNT,
    CalibratedSample,
    ItemSource,
    parse_sample,
)
from pyirtq.irt.quadrature import Quadrature
from pyirtq.numerics.blas import limit_blas_threads
from pyirtq.responses.blocks import Responses

MAX_MOMENT_COUNT = 12_000
"""Per group. Their covariance matrix takes 1.2 GB."""

_MAX_ITEM_COUNT = 1000
_RANK_TOLERANCE = 1e-7
_MAX_SELECTION_EFFECT, _MAX_SELECTION_Z = 0.25, 5.0
"""How far the mean ability of an item's respondents may be from everyone's, in SDs and in SEs."""


class M2(Result):
    """The result of `compute_m2`.

    Attributes
    ----------
    name : str
        "M2", or "C2" if an item is polytomous.
    statistic, df, p : float
        The χ² test of exact fit.
    rmsea, rmsea_lower, rmsea_upper : float
        The root mean square error of approximation, and its confidence interval.
    srmsr : float
        The root mean square difference of the observed and the model's item correlations.
    n : int
        The number of examinees with a response.
    confidence : float
        The level of the interval.
    note : str or None
        Why the test is NA, if it is.
    """

    name: str
    statistic: float
    df: float
    p: float
    rmsea: float
    rmsea_lower: float
    rmsea_upper: float
    srmsr: float
    n: int
    confidence: float
    note: str | None

    def to_string(self, digits: int = 4) -> str:
        """Return the statistics as one row, rounded to `digits` decimals."""
        keys = ("statistic", "df", "p", "rmsea", "rmsea_lower", "rmsea_upper", "srmsr")
        table = pd.DataFrame({key: [self[key]] for key in keys}, dtype=float).round(digits)
        title = f"{self.name} test of overall fit, with a {self.confidence:.0%} interval:"
        return "\n".join(filter(None, [title, format_table(table), self.note]))


class _UndefinedTestError(Exception):
    """The test has no value for this input; `reason` says why."""

    def __init__(self, reason: Template) -> None:
        self.reason = reason


@public
def compute_m2(
    fit: ItemSource,
    data: TableLike = None,
    D: float = 1,
    *,
    confidence: float = 0.9,
    missing: VectorLike = None,
) -> M2:
    """Test whether the model reproduces the item proportions and the associations of item pairs.

    The limit is 12,000 moments per group: one per score above 0, and one per pair of items with 20
    common examinees. That is 154 dichotomous items, or 151 with five categories.

    Parameters
    ----------
    fit : fit or table
        The result of `est_irt`, `est_mg` or `est_item`, which supplies `data` and `D`; or item
        metadata, whose parameters then all count as estimated, with a normal ability distribution.
    data : table
        Item scores, examinees × items. Each moment uses the examinees who answered its items, so
        the test is NA if the items depend on ability, as in an adaptive test.
    D : float
        The scaling constant of the item models.
    confidence : float
        The level of the interval of the RMSEA.
    missing : scalar or vector, optional
        Codes of missing responses, besides NA.

    Returns
    -------
    M2
        The test, the RMSEA with its interval, and the SRMSR.

    Examples
    --------
    >>> from pyirtq import compute_m2, est_irt, load_lsat6
    >>> compute_m2(est_irt(data=load_lsat6(), model="2PLM", cats=2, verbose=False))
    M2 test of overall fit, with a 90% interval:
     statistic df      p rmsea rmsea_lower rmsea_upper  srmsr
        4.7383  5 0.4487     0           0      0.0428 0.0213
    """
    confidence = check_float(confidence, "confidence", above=0, below=1)
    sample = parse_sample(fit, data, D, missing, "fit")
    if len(sample.bank) > _MAX_ITEM_COUNT:
        raise InputError(t"`fit` has {len(sample.bank):,} items; the limit is {_MAX_ITEM_COUNT:,}.")
    name = "M2" if sample.bank.cats.max() == 2 else "C2"
    if (weights := get_fit_weights(fit, "fit")) is not None:
        sample = sample.take(make_repeated_rows(sample.responses, weights, name))
    n = int(np.count_nonzero(sample.responses.n_answered))

    statistic = df = srmsr = np.nan
    note = None
    try:
        groups = _make_margins(sample)
        differences = np.concatenate(
            [margins.compute_correlation_residuals() for margins, _ in groups]
        )
        srmsr = np.sqrt(np.nansum(differences**2) / np.isfinite(differences).sum())
        with limit_blas_threads():
            statistic, df = _compute_statistic(groups, fit)
    except _UndefinedTestError as error:
        warning = ResultWarning(t"{name} is NA: {error.reason}")
        warn(warning.message, ResultWarning)
        note = str(warning)

    tail = (1 - confidence) / 2
    bounds = [_solve_noncentrality(statistic, df, level) for level in (1 - tail, tail)]
    rmsea = np.sqrt(np.array([np.maximum(statistic - df, 0), *bounds]) / (df * (n - 1))).tolist()
    return M2(
        name=name,
        statistic=statistic,
        df=df,
        p=float(chdtrc(df, statistic)),
        rmsea=rmsea[0],
        rmsea_lower=rmsea[1],
        rmsea_upper=rmsea[2],
        srmsr=float(srmsr),
        n=n,
        confidence=confidence,
        note=note,
    )


def _make_margins(sample: CalibratedSample) -> list[tuple[Margins, Responses]]:
    """Return the moments and the responses of each population."""
    distributions = list(sample.distributions.values())
    posteriors = None
    if not (distributions and sample.responses.is_complete):
        posteriors = compute_sample_posteriors(sample)
        distributions = [Quadrature(posteriors.nodes, prior) for prior in posteriors.priors]
    groups = []
    for code, distribution in enumerate(distributions):
        members = np.flatnonzero(sample.population_codes == code)
        responses = sample.responses.take(members)
        margins = Margins(sample.bank, distribution, sum_observed_scores(responses))
        if not len(margins):
            raise _UndefinedTestError(
                t"it needs {MIN_PERSON_COUNT} responses to an item per group."
            )
        if posteriors is not None and not responses.is_complete:
            _check_item_selection(sample, responses, posteriors.weights[members] @ posteriors.nodes)
        if len(margins) > MAX_MOMENT_COUNT:
            raise InputError(
                t"`fit` has {len(margins):,} moments; the limit is {MAX_MOMENT_COUNT:,}, about 150 "
                t"items. Test a part of the items, or use `compute_residual_fit` and `compute_q3`."
            )
        groups.append((margins, responses))
    return groups


def _check_item_selection(sample: CalibratedSample, responses: Responses, theta: Floats) -> None:
    """Raise `_UndefinedTestError` if who answered an item depends on the abilities `theta`."""
    respondent_theta = theta[responses.n_answered > 0]
    standardized = (theta - respondent_theta.mean()) / respondent_theta.std()
    items, item_count = responses.answers.item, len(sample.bank)
    n = np.bincount(items, minlength=item_count)
    effect = abs(np.bincount(items, np.repeat(standardized, responses.n_answered), item_count) / n)
    is_selected = (effect > _MAX_SELECTION_EFFECT) & (effect * np.sqrt(n) > _MAX_SELECTION_Z)
    if is_selected.any():
        raise _UndefinedTestError(
            t"the examinees who answered item {format_values(sample.bank.ids[is_selected])} differ "
            t"in ability from the others. Fit targeted forms with `est_mg`; for an adaptive test "
            t"use `compute_residual_fit` and `compute_q3`."
        )


def _compute_statistic(groups: list[tuple[Margins, Responses]], fit: object) -> tuple[float, int]:
    """Return the squared length of the whitened residuals that no parameter change can remove."""
    bank = groups[0][0].bank
    if isinstance(fit, EstIrt | EstMg):
        indices = index_item_parameters(bank, fit)
        free_means, free_variances, is_histogram = find_distribution_parameters(fit, indices)
        group_masks = np.column_stack([free_means, free_variances])
    else:
        indices = index_item_parameters(bank)
        group_masks, is_histogram = np.zeros((1, 2), dtype=bool), False
    shared_columns, group_columns = [], []
    for (margins, responses), free_moments in zip(groups, group_masks, strict=True):
        directions = _make_weight_directions(margins.distribution, free_moments, is_histogram)
        columns = [
            margins.compute_residuals(),
            margins.compute_item_jacobian(indices),
            margins.conditional_moments @ directions,
        ]
        try:
            covariance = margins.compute_covariance(responses)
            factor = cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
        except LinAlgError:
            raise _UndefinedTestError(
                t"the covariance of the moments is singular. Remove the items that have extreme "
                t"parameters, or a score with a probability near 0."
            ) from None
        whitened = solve_triangular(
            factor, np.column_stack(columns), lower=True, check_finite=False
        )
        shared, specific = np.hsplit(whitened, [indices.max() + 2])
        shared_columns.append(shared)
        group_columns.append(specific)
    stacked = np.hstack([np.vstack(shared_columns), block_diag(*group_columns)])
    if not np.isfinite(stacked).all():
        raise _UndefinedTestError(t"an item has parameters too extreme to compute its moments.")
    residuals, jacobian = stacked[:, 0], stacked[:, 1:]
    lengths = np.linalg.norm(jacobian, axis=0)
    jacobian = jacobian[:, lengths > 0] / lengths[lengths > 0]
    coefficients, _, rank, _ = np.linalg.lstsq(jacobian, residuals, rcond=_RANK_TOLERANCE)
    if rank >= len(residuals):
        raise _UndefinedTestError(
            t"the model has at least as many parameters as its {len(residuals)} moments, which "
            t"leaves no degrees of freedom. It needs more items."
        )
    return float(((residuals - jacobian @ coefficients) ** 2).sum()), len(residuals) - int(rank)


def _make_weight_directions(
    distribution: Quadrature, free_moments: Bools, is_histogram: bool
) -> Floats:
    """Return the (Q, d) changes of the weights that the distribution's d parameters can cause."""
    weights, deviations = distribution.weights, distribution.nodes - distribution.mean
    if is_histogram:
        functions = np.eye(len(weights))
    else:
        functions = np.column_stack([deviations, deviations**2])[:, free_moments]
    return np.asarray(weights[:, None] * (functions - weights @ functions))


def _solve_noncentrality(statistic: float, df: float, level: float) -> float:
    """Return the noncentrality at which `statistic` is the quantile `level`, or 0 if none is."""
    return 0.0 if chndtr(statistic, df, 0) <= level else float(chndtrinc(statistic, df, level))
