"""`compare_fits`: information criteria, and likelihood-ratio tests of nested calibrations.

Shapes: N persons, J items, W columns of an item table, G groups.
"""

from dataclasses import dataclass, replace
from itertools import cycle, pairwise

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pyirtq.calibration.results import EstIrt, EstItem, EstMg
from pyirtq.core.calls import public
from pyirtq.core.checks import make_numbered_names, to_str_list
from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats, Ints, VectorLike
from pyirtq.diagnostics.parameters import (
    FIXED,
    DistributionParameters,
    find_distribution_parameters,
    index_item_parameters,
)
from pyirtq.diagnostics.samples import CalibratedSample, parse_sample
from pyirtq.irt.item_table import get_parameter_values
from pyirtq.irt.models import MODELS, ItemModel

type _Fit = EstIrt | EstMg | EstItem

_LOG_LIKELIHOOD_TOLERANCE = 0.05
_MOMENT_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class _ComparedFit:
    """A calibration, as far as comparing it requires."""

    name: str
    fit: _Fit
    sample: CalibratedSample
    indices: Ints
    """(J, W) of `index_item_parameters`."""
    distribution: DistributionParameters | None
    """None for `est_item`, whose likelihood is conditional on the abilities."""

    @property
    def log_likelihood(self) -> float:
        fit = self.fit
        return fit.loglikelihood.overall if isinstance(fit, EstMg) else fit.loglikelihood

    @property
    def person_count(self) -> float:
        fit = self.fit
        if isinstance(fit, EstItem):
            return float(self.sample.frequencies.sum())
        return fit.ncase.overall if isinstance(fit, EstMg) else fit.ncase

    @property
    def forms(self) -> list[Ints]:
        """The indices of each group's items."""
        ids = pd.Index(self.sample.bank.ids)
        if not isinstance(self.fit, EstMg):
            return [np.arange(len(ids))]
        return [ids.get_indexer(table["id"]) for table in self.fit.par_est.group.values()]

    @property
    def families(self) -> list[ItemModel]:
        """Each item's model without its constraints."""
        bank = self.sample.bank
        models = (MODELS[name] for name in bank.models)
        return [
            ((cats == 2 and model.binary_model) or model).general_model
            for model, cats in zip(models, bank.cats, strict=True)
        ]

    @property
    def values(self) -> Floats:
        """(J, W) with D a as the slope."""
        values = get_parameter_values(self.sample.bank)
        values[:, 0] *= self.sample.bank.D
        return np.nan_to_num(values)

    @property
    def has_priors(self) -> bool:
        """Whether a prior applies to an estimated parameter."""
        columns, cats = np.arange(self.indices.shape[1]), self.sample.bank.cats[:, None]
        masks = {
            "aprior": columns == 0,
            "bprior": (columns > 0) & (columns < cats),
            "gprior": columns >= cats,
        }
        return any(
            self.fit.get(prior) is not None and (mask & (self.indices != FIXED)).any()
            for prior, mask in masks.items()
        )


@public
def compare_fits(*fits: EstIrt | EstMg | EstItem, names: VectorLike = None) -> pd.DataFrame:
    """Compare calibrations of the same responses.

    Parameters
    ----------
    *fits : fit
        Results of `est_irt` or `est_mg`; or of `est_item`, all at the same abilities.
    names : vector, optional
        A label per fit. By default fit1, fit2, ...

    Returns
    -------
    pandas.DataFrame
        A row per fit, in the given order: `model`, `loglikelihood`, `npar`, `aic` and `bic`; then
        the likelihood-ratio test against the row above, as `chi_square`, `df` and `p`. Where that
        test is not valid it is NA, and `note` gives the reason: the models are not nested, the
        restriction is on a boundary (2PL against 3PL), or a fit has priors or did not converge.

    Examples
    --------
    >>> from pyirtq import compare_fits, est_irt, load_lsat6
    >>> rasch = est_irt(data=load_lsat6(), model="1PLM", cats=2, verbose=False)
    >>> two_pl = est_irt(data=load_lsat6(), model="2PLM", cats=2, verbose=False)
    >>> compare_fits(rasch, two_pl, names=["1PL", "2PL"]).drop(columns="note").round(2)
      model  loglikelihood  npar      aic      bic  chi_square   df     p
    0   1PL       -2466.94     6  4945.88  4975.32         NaN  NaN   NaN
    1   2PL       -2466.65    10  4953.31  5002.38        0.57  4.0  0.97
    """
    if not fits:
        raise InputError(t"`fits` is empty; pass the results of `est_irt` or `est_mg` to compare.")
    labels = make_numbered_names("fit", len(fits))
    if names is not None:
        labels = to_str_list(names, "names", length=len(fits))
    models = list(map(_parse_model, labels, fits, strict=True))
    for model in models[1:]:
        _check_comparable(models[0], model)

    log_likelihood = np.array([model.log_likelihood for model in models])
    counts = np.array([model.fit.npar_est for model in models], dtype=np.intp)
    notes = [None, *(_find_invalid_test_reason(*pair) for pair in pairwise(models))]
    is_tested = np.array([False, *(note is None for note in notes[1:])])
    count_changes = np.where(is_tested, np.diff(counts, prepend=0), np.nan)
    chi_square = np.maximum(2 * np.diff(log_likelihood, prepend=0) * np.sign(count_changes), 0)
    return pd.DataFrame(
        {
            "model": labels,
            "loglikelihood": log_likelihood,
            "npar": counts,
            "aic": 2 * counts - 2 * log_likelihood,
            "bic": np.log(models[0].person_count) * counts - 2 * log_likelihood,
            "chi_square": chi_square,
            "df": abs(count_changes),
            "p": chdtrc(abs(count_changes), chi_square),
            "note": pd.array(np.array(notes), dtype="str"),
        }
    )


def _parse_model(name: str, fit: object) -> _ComparedFit:
    if not isinstance(fit, EstIrt | EstMg | EstItem):
        raise InputError(
            t"`fits` has a {type(fit).__name__} as {name!r}; pass each result of `est_irt`, "
            t"`est_mg` or `est_item` as an argument of its own."
        )
    sample = parse_sample(fit, None, 1, None, "fits")
    if fit._case_weights is not None:
        sample = replace(sample, frequencies=fit._case_weights)
    indices = index_item_parameters(sample.bank, fit)
    distribution = None if isinstance(fit, EstItem) else find_distribution_parameters(fit, indices)
    return _ComparedFit(name, fit, sample, indices, distribution)


def _is_same_theta(first: Floats | None, second: Floats | None) -> bool:
    if first is None or second is None:
        return first is second
    return np.array_equal(first, second)


def _check_comparable(first: _ComparedFit, second: _ComparedFit) -> None:
    """Raise `InputError` unless the likelihoods of both models are of the same observations."""
    if not _is_same_theta(first.sample.fitted_theta, second.sample.fitted_theta):
        raise InputError(
            t"`fits` has {first.name!r} and {second.name!r}, whose likelihoods are not comparable. "
            t"A result of `est_item` compares only with another that has the same `score`."
        )
    if first.person_count != second.person_count or not np.array_equal(
        _compute_checksums(first.sample), _compute_checksums(second.sample)
    ):
        raise InputError(
            t"`fits` has {first.name!r} and {second.name!r}, which were fitted to different "
            t"responses. Fit every model to the same examinees and items."
        )
    if not np.array_equal(np.sort(first.sample.frequencies), np.sort(second.sample.frequencies)):
        raise InputError(
            t"`fits` has {first.name!r} and {second.name!r}, which hold different `case_weights`. "
            t"Fit every model with the same weights."
        )


def _compute_checksums(sample: CalibratedSample) -> Ints:
    """Return sorted checksums of the persons' scores, which ignore the items' columns."""
    answers, counts = sample.responses.answers, sample.responses.n_answered
    sums = answers.sum_by_person((answers.score.astype(np.int32) + 1) ** 2)
    return np.sort(sums * (counts.max() + 1) + counts)


def _find_invalid_test_reason(first: _ComparedFit, second: _ComparedFit) -> str | None:
    """Return why the likelihood ratio of two models has no χ² distribution, or None if it has."""
    restricted, general = sorted([first, second], key=lambda model: model.fit.npar_est)
    items = _match_items(restricted, general) if _has_nested_groups(restricted, general) else None
    if items is None or not _has_nested_items(restricted, general, *items):
        return "The models are not nested."
    is_zero = (restricted.indices == FIXED) & (restricted.values == 0)
    is_guessing = np.arange(general.indices.shape[1]) >= general.sample.bank.cats[:, None]
    if (is_zero[items[0]] & (is_guessing & (general.indices != FIXED))[items[1]]).any():
        return "Guessing parameters of 0 are on the boundary of the larger model."
    if general.distribution and general.distribution.is_histogram:
        return "An empirical histogram has weights on the boundary."
    for model in (first, second):
        if model.has_priors:
            return f"{model.name} has priors, so it does not maximize the likelihood."
        if "not satisfied" in model.fit.get("test.1", ""):
            return f"{model.name} did not converge."
    if general.log_likelihood < restricted.log_likelihood - _LOG_LIKELIHOOD_TOLERANCE:
        return f"{general.name} has more parameters but a lower likelihood, so it is no maximum."
    return None


def _has_nested_groups(restricted: _ComparedFit, general: _ComparedFit) -> bool:
    """Return whether the ability distributions of `general` can equal those of `restricted`."""
    inner, outer = restricted.distribution, general.distribution
    if inner is None or outer is None:
        return True
    if len(inner.free_mask) > 1 and not np.array_equal(
        restricted.sample.population_codes, general.sample.population_codes
    ):
        return False
    inner_moments, outer_moments = (
        [(group.mean, group.variance) for group in model.sample.distributions.values()]
        for model in (restricted, general)
    )
    equal_means, equal_variances = np.isclose(
        inner_moments, outer_moments, atol=_MOMENT_TOLERANCE
    ).T
    # Free slopes absorb the free variance of a single reference group.
    is_absorbed = (inner.free_variance_mask & ~inner.free_mask).sum() == 1 and (
        general.indices[:, 0] != FIXED
    ).all()
    has_nested_mean = outer.free_mask | (equal_means & ~inner.free_mask)
    has_nested_variance = outer.free_variance_mask | (equal_variances & ~inner.free_variance_mask)
    is_nested = has_nested_mean & (has_nested_variance | is_absorbed)
    return bool(is_nested.all()) and outer.is_histogram >= inner.is_histogram


def _match_items(restricted: _ComparedFit, general: _ComparedFit) -> tuple[Ints, Ints] | None:
    """Return the indices in both models of each group's items, by id or else by position."""
    inner_ids, outer_ids = restricted.sample.bank.ids, general.sample.bank.ids
    matches = []
    for outer, inner in zip(general.forms, cycle(restricted.forms)):
        by_id = dict(zip(inner_ids[inner], inner, strict=True))
        if len(by_id) == len(inner) and by_id.keys() >= set(outer_ids[outer]):
            matches.append(np.array([by_id[name] for name in outer_ids[outer]]))
        elif len(inner) == len(outer):
            matches.append(inner)
        else:
            return None
    return np.concatenate(matches), np.concatenate(general.forms)


def _has_nested_items(
    restricted: _ComparedFit, general: _ComparedFit, inner: Ints, outer: Ints
) -> bool:
    """Return whether constraints on the items `outer` of `general` give `inner` of `restricted`."""
    if (
        restricted.fit.npar_est == general.fit.npar_est
        or (restricted.sample.bank.cats[inner] != general.sample.bank.cats[outer]).any()
        or (np.array(restricted.families)[inner] != np.array(general.families)[outer]).any()
    ):
        return False
    inner_indices, outer_indices = restricted.indices[inner], general.indices[outer]
    inner_values, is_fixed = restricted.values[inner], outer_indices == FIXED
    is_equal = (inner_indices == FIXED) & np.isclose(inner_values, general.values[outer])
    # Values that share an estimate in `general` must be one estimate or constant in `restricted`.
    links = np.stack([outer_indices, inner_indices, inner_values], axis=-1)[~is_fixed]
    is_consistent = len(np.unique(links, axis=0)) == len(np.unique(links[:, 0]))
    return is_consistent and bool(is_equal[is_fixed].all())
