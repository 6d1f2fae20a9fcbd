"""`compute_reliability`: the precision of a test, overall and at each ability.

Shapes: N persons, J items, G populations, Q nodes.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyirtq.calibration.results import EstMg
from pyirtq.core.calls import public
from pyirtq.core.errors import ResultWarning, warn
from pyirtq.core.printing import format_table
from pyirtq.core.result import Result
from pyirtq.core.types import Floats, Ints, TableLike, VectorLike
from pyirtq.diagnostics.posteriors import Posteriors, compute_sample_posteriors
from pyirtq.diagnostics.samples import (
    MIN_PERSON_COUNT,
    CalibratedSample,
    ItemSource,
    parse_calibrated_items,
    parse_weighted_sample,
)
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.parse import Fitted, parse_normal_prior, parse_theta, parse_weights
from pyirtq.irt.quadrature import Quadrature, compute_mean_and_sd, make_normal_quadrature
from pyirtq.numerics.blas import limit_blas_threads
from pyirtq.numerics.blocks import sum_blocks
from pyirtq.responses.blocks import Responses
from pyirtq.responses.booklets import is_missing_by_design
from pyirtq.scoring.reporting_scale import parse_reporting_scale

_NORMAL_NODES = np.linspace(-6, 6, 121)
_STANDARD_NORMAL = make_normal_quadrature(_NORMAL_NODES, 0, 1)
_DEFAULT_THETA = np.arange(-40, 41) / 10
"""In standard deviations from the mean."""


class Reliability(Result):
    """The result of `compute_reliability`.

    Attributes
    ----------
    marginal : float
        The mean of σ² I(θ) / (σ² I(θ) + 1) over the ability distribution, whose variance is σ².
    empirical : float
        The variance of the examinees' EAP estimates, over itself plus their mean posterior
        variance. NA without `data`.
    raw : float
        The reliability of the summed score under the model. NA for booklets and adaptive tests.
    by_group : pandas.DataFrame
        A row per group of `est_mg`, else one: `group`, `n`, the `mean` and `sd` of ability, and
        the three coefficients.
    conditional : pandas.DataFrame
        A row per ability: `theta`, `information`, `sem_theta`; `raw_score`, the expected summed
        score, and `sem_raw`; with a reporting scale, `scale_score` and `sem_scale`.
    """

    marginal: float
    empirical: float
    raw: float
    by_group: pd.DataFrame
    conditional: pd.DataFrame

    def to_string(self, digits: int = 3) -> str:
        """Return the coefficients and about nine conditional rows, with `digits` decimals."""
        coefficients = pd.DataFrame({key: [self[key]] for key in ("marginal", "empirical", "raw")})
        tables = {"Reliability": coefficients}
        if len(self.by_group) > 1:
            tables["By group"] = self.by_group
        tables["Conditional SEM"] = self.conditional[:: max(len(self.conditional) // 8, 1)]
        return "\n\n".join(
            f"{title}:\n{format_table(table.round(digits))}" for title, table in tables.items()
        )


@public
def compute_reliability(
    x: ItemSource,
    data: TableLike = None,
    D: float = 1,
    *,
    theta: VectorLike = None,
    scale: Mapping[str, float | None] | VectorLike = None,
    norm_prior: VectorLike = None,
    weights: TableLike = None,
    case_weights: VectorLike = None,
    missing: VectorLike = None,
) -> Reliability:
    """Compute a test's reliability and its conditional standard errors of measurement (SEM).

    Parameters
    ----------
    x : table or fit
        Item metadata, or the result of `est_irt`, `est_mg` or `est_item`, which supplies `data`
        and `D`.
    data : table, optional
        Item scores, examinees × items, for the empirical reliability. With booklets or an adaptive
        test, the information at an ability is that of the items administered at that ability.
    D : float
        The scaling constant of the item models.
    theta : vector, optional
        The abilities of the conditional table. By default 81, within 4 SD of the mean.
    scale : dict or (float, float), optional
        The reporting scale, as in `score_table`.
    norm_prior : pair, optional
        Mean and standard deviation of a normal ability distribution. By default the distribution
        is that of the fit, else a normal one estimated from `data`, else N(0, 1).
    weights : table, optional
        Nodes and weights of another ability distribution; see `gen_weight`.
    case_weights : vector, optional
        A frequency or a survey weight per row; by default those of the fit.
    missing : scalar or vector, optional
        Codes of missing responses, besides NA.

    Returns
    -------
    Reliability
        The coefficients and the conditional table. It has a `plot`.

    Examples
    --------
    >>> from pyirtq import compute_reliability, est_irt, load_lsat6
    >>> fit = est_irt(data=load_lsat6(), model="2PLM", cats=2, verbose=False)
    >>> compute_reliability(fit, theta=[-2, 0, 2], scale=(100, 500))
    Reliability:
     marginal empirical   raw
        0.299     0.301 0.309
    <BLANKLINE>
    Conditional SEM:
     theta information sem_theta raw_score sem_raw scale_score sem_scale
        -2       0.579     1.314     2.474   1.018         300   131.424
         0       0.460     1.474     3.902   0.877         500   147.431
         2       0.171     2.419     4.693   0.531         700   241.948
    """
    prior = _parse_distribution(norm_prior, weights)
    reporting_scale = None if scale is None else parse_reporting_scale(scale)
    if data is None and not isinstance(x, Fitted | EstMg):
        bank, names = parse_calibrated_items(x, D), ["all"]
        prior = prior or _STANDARD_NORMAL
        overall = _ExamineeGroup(prior, np.ones((len(bank), len(prior.nodes))), np.empty((3, 0)))
        populations = [overall]
    else:
        sample = parse_weighted_sample(x, data, D, missing, case_weights)
        bank, names = sample.bank, list(sample.distributions) or ["all"]
        if sample.frequencies.sum() < MIN_PERSON_COUNT and not sample.distributions:
            prior = prior or _STANDARD_NORMAL
        if prior is not None:
            sample = replace(sample, distributions=dict.fromkeys(names, prior))
        overall, populations = _describe_populations(sample, compute_sample_posteriors(sample))
        _warn_if_undefined(overall)

    distribution = overall.distribution
    default_theta = np.round(distribution.mean + distribution.variance**0.5 * _DEFAULT_THETA, 2)
    abilities = default_theta + 0.0 if theta is None else parse_theta(theta)
    conditional = _compute_conditional_columns(bank, overall, abilities)
    if reporting_scale is not None:
        conditional["scale_score"] = reporting_scale.convert_abilities(abilities)
        conditional["sem_scale"] = reporting_scale.slope * conditional["sem_theta"]
    summaries = [_summarize_population(bank, population) for population in populations]
    rows = [{"group": name, **values} for name, values in zip(names, summaries, strict=True)]
    summary = summaries[0] if len(summaries) == 1 else _summarize_population(bank, overall)
    return Reliability(
        marginal=summary["marginal"],
        empirical=summary["empirical"],
        raw=summary["raw"],
        by_group=pd.DataFrame(rows),
        conditional=pd.DataFrame(conditional),
    )


class _ExamineeGroup(NamedTuple):
    distribution: Quadrature
    exposure: Floats
    """(J, Q) the probability that each item is administered at each node."""
    estimates: Floats
    """(3, n) the posterior mean and SD, and the frequency, of each person with a response."""

    @property
    def has_one_form(self) -> bool:
        return bool(
            np.isin(self.exposure, (0, 1)).all() and not np.ptp(self.exposure, axis=1).any()
        )


def _parse_distribution(norm_prior: VectorLike, weights: TableLike) -> Quadrature | None:
    if weights is not None:
        return parse_weights(weights)
    if norm_prior is None:
        return None
    mean, sd = parse_normal_prior(norm_prior)
    return make_normal_quadrature(mean + sd * _NORMAL_NODES, mean, sd)


@limit_blas_threads()
def _describe_populations(
    sample: CalibratedSample, posteriors: Posteriors
) -> tuple[_ExamineeGroup, list[_ExamineeGroup]]:
    """Return all persons as one population, and each of the G populations."""
    nodes, codes = posteriors.nodes, sample.population_codes

    def describe_population(rows: Ints | slice, prior: Floats) -> _ExamineeGroup:
        responses, posterior = sample.responses.take(rows), posteriors.weights[rows]
        frequencies = sample.frequencies[rows]
        estimates = np.array([*compute_mean_and_sd(posterior, nodes), frequencies])
        exposure = _estimate_exposure(responses, posterior, frequencies)
        is_respondent = responses.n_answered > 0
        return _ExamineeGroup(Quadrature(nodes, prior), exposure, estimates[:, is_respondent])

    sizes = np.bincount(codes, sample.frequencies)
    overall = describe_population(slice(None), sizes @ posteriors.priors / sizes.sum())
    if len(posteriors.priors) == 1:
        return overall, [overall]
    return overall, [
        describe_population(np.flatnonzero(codes == code), prior)
        for code, prior in enumerate(posteriors.priors)
    ]


def _estimate_exposure(responses: Responses, posterior: Floats, frequencies: Floats) -> Floats:
    """Return the (J, Q) exposure, given the (N, Q) `posterior`. An omitted item was exposed."""
    item_count, node_count = responses.shape[1], posterior.shape[1]
    if responses.is_complete or not responses.n_answered @ frequencies:
        return np.ones((item_count, node_count))
    posterior = posterior * frequencies[:, None]
    counts = sum_blocks(
        lambda rows: responses.make_indicators(rows).sum_by_category(posterior[rows]),
        responses.split_persons(node_count),
    )
    totals = responses.categories.sum_by_item(counts)
    form_items = np.flatnonzero(totals.sum(axis=1))
    if _is_one_form(responses, form_items):
        return np.outer(np.isin(np.arange(item_count), form_items), np.ones(node_count))
    node_totals = (responses.n_answered > 0) @ posterior
    return np.asarray(np.where(node_totals > 0, totals / node_totals, 0))


def _is_one_form(responses: Responses, items: Ints) -> bool:
    """Return whether every missing response to `items` is an omission."""
    if responses.n_answered.mean() < len(items) / 4:
        return False
    return not is_missing_by_design(responses.take(items=items).storage)


@limit_blas_threads()
def _summarize_population(bank: ItemBank, population: _ExamineeGroup) -> dict[str, float]:
    distribution, (means, sds, frequencies) = population.distribution, population.estimates
    columns = _compute_conditional_columns(bank, population, distribution.nodes)
    ratio = distribution.variance * columns["information"]
    true_variance = Quadrature(columns["raw_score"], distribution.weights).variance
    error_variance = distribution.weights @ columns["sem_raw"] ** 2
    empirical = np.nan
    if (n := frequencies.sum()) >= MIN_PERSON_COUNT:
        variance = frequencies @ (means - frequencies @ means / n) ** 2 / (n - 1)
        empirical = variance / (variance + frequencies @ sds**2 / n)
    return {
        "n": round(n),
        "mean": distribution.mean,
        "sd": distribution.variance**0.5,
        "marginal": float(distribution.weights @ (ratio / (ratio + 1))),
        "empirical": float(empirical),
        "raw": float(true_variance / (true_variance + error_variance)),
    }


def _compute_conditional_columns(
    bank: ItemBank, population: _ExamineeGroup, theta: Floats
) -> dict[str, Floats]:
    nodes = population.distribution.nodes
    order = np.argsort(nodes)
    exposure = np.array([np.interp(theta, nodes[order], row[order]) for row in population.exposure])
    information = (exposure * bank.compute_information(theta)).sum(axis=0)
    probabilities, expected = bank.compute_traces(theta)
    variances = bank.categories.compute_variances(probabilities, expected)
    item_weights = exposure if population.has_one_form else np.nan
    return {
        "theta": theta,
        "information": information,
        "sem_theta": information**-0.5,
        "raw_score": (item_weights * expected).sum(axis=0),
        "sem_raw": np.sqrt((item_weights * variances).sum(axis=0)),
    }


def _warn_if_undefined(population: _ExamineeGroup) -> None:
    if (person_count := int(population.estimates[2].sum())) < MIN_PERSON_COUNT:
        warn(
            t"The empirical reliability is NA: `data` has {person_count} examinees with a "
            t"response, and it needs {MIN_PERSON_COUNT}.",
            ResultWarning,
        )
    if not population.has_one_form:
        warn(
            t"The summed score's reliability and SEM are NA, since the examinees in `data` took "
            t"different items. For one form, pass its items as `x`, without `data`.",
            ResultWarning,
        )
