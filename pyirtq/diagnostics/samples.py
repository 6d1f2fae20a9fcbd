"""The items, responses and abilities that a model check analyses.

Shapes: N persons, J items, G populations.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pyirtq.calibration.results import EstMg
from pyirtq.core.calls import is_argument_passed
from pyirtq.core.checks import check_float_array
from pyirtq.core.errors import InputError
from pyirtq.core.tables import check_row_order
from pyirtq.core.types import Floats, Ints, TableLike, VectorLike
from pyirtq.diagnostics.case_weights import parse_frequencies
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import read_item_table
from pyirtq.irt.parse import (
    Fitted,
    check_scaling_constant,
    parse_item_bank,
    parse_responses,
    parse_weights,
)
from pyirtq.irt.quadrature import Quadrature
from pyirtq.responses.blocks import Responses
from pyirtq.responses.codes import ScoreTable
from pyirtq.scoring.estimate import estimate_abilities
from pyirtq.scoring.options import ScoringOptions, parse_scoring_options

type ItemSource = TableLike | Fitted | EstMg

MIN_PERSON_COUNT = 20
"""A statistic of an item, an item pair or a group with fewer examinees is NA."""

_MAX_RESPONSES_PER_CHUNK = 2**21
_ABILITY_MARGIN = 10.0
"""In units of `compute_bank_scale`: how far from the origin an ability estimate may lie."""


@dataclass(frozen=True, eq=False)
class CalibratedSample:
    """N examinees' responses to J calibrated items."""

    bank: ItemBank
    responses: Responses
    scores: ScoreTable
    """The source of `responses`, with the row labels."""
    frequencies: Floats
    """(N,) the number of examinees that each row counts as."""
    population_codes: Ints
    """(N,) the group of each person in a multiple-group fit, else 0."""
    distributions: dict[str, Quadrature]
    """The G ability distributions of a fit by group name; empty if `x` has none."""
    fitted_theta: Floats | None
    """(N,) the abilities of an `est_item` fit."""

    def take(self, rows: Ints) -> CalibratedSample:
        """Return the `rows`, which may repeat, as one examinee each. `scores` is not changed."""
        return replace(
            self,
            responses=self.responses.take(rows),
            frequencies=np.ones(len(rows)),
            population_codes=self.population_codes[rows],
            fitted_theta=None,
        )


def parse_calibrated_items(x: ItemSource, D: float, name: str = "x") -> ItemBank:
    """Return the items of a table or a fit; of `est_mg`, those of all groups."""
    if not isinstance(x, EstMg):
        return parse_item_bank(x, D, name)
    if is_argument_passed("D"):
        check_scaling_constant(D, x.scale_D, name)
    return read_item_table(x.par_est.overall, x.scale_D, name)


def parse_sample(
    x: ItemSource, data: TableLike, D: float, missing: VectorLike, name: str = "x"
) -> CalibratedSample:
    """Return the items of `x` with the unweighted `data`, which a fit supplies."""
    bank = parse_calibrated_items(x, D, name)
    if isinstance(x, EstMg):
        if data is not None:
            raise InputError(
                t"`{name}` is a fit and supplies `data`. Omit `data`, or pass "
                t"{name}.par_est.overall with D={x.scale_D:g}."
            )
        responses, scores = parse_responses(x.data.overall, bank, missing)
        sizes = [len(group_data) for group_data in x.data.group.values()]
        codes, tables = np.repeat(np.arange(len(sizes)), sizes), x.weights
    else:
        responses, scores = parse_responses(data, bank, missing, x=x)
        codes = np.zeros(len(responses), dtype=np.intp)
        tables = {"all": x["weights"]} if isinstance(x, Fitted) and "weights" in x else {}
    distributions = {group: parse_weights(table) for group, table in tables.items()}
    theta = x.get("score") if isinstance(x, Fitted) else None
    return CalibratedSample(
        bank, responses, scores, np.ones(len(responses)), codes, distributions, theta
    )


def parse_weighted_sample(
    x: ItemSource, data: TableLike, D: float, missing: VectorLike, case_weights: VectorLike
) -> CalibratedSample:
    """Return `parse_sample` with the frequencies of `case_weights`, or of the fit's weights."""
    sample = parse_sample(x, data, D, missing)
    return replace(sample, frequencies=parse_frequencies(x, case_weights, sample.scores))


def resolve_abilities(sample: CalibratedSample, score: VectorLike) -> Floats:
    """Return the (N,) `score`, else the abilities of the fit, else weighted likelihood ones."""
    if score is None and sample.fitted_theta is None:
        options = make_weighted_likelihood_options(sample.bank)
        return estimate_abilities(sample.bank, sample.responses, options).theta
    check_row_order(score, sample.scores.labels, "score")
    values = sample.fitted_theta if score is None else score
    return check_float_array(values, "score", length=len(sample.responses), allow_na=True)


def make_weighted_likelihood_options(bank: ItemBank) -> ScoringOptions:
    """Return the options of Warm's estimates, which need no prior and are always finite."""
    location, unit = compute_bank_scale(bank)
    margin = _ABILITY_MARGIN * unit
    return parse_scoring_options("WL", range=(location - margin, location + margin), se=False)


def compute_bank_scale(bank: ItemBank) -> tuple[float, float]:
    """Return the origin and the unit of the ability scale, as far as the items reveal them."""
    slope = np.median(np.abs(bank.D * bank.a))
    spread = np.subtract(*np.quantile(bank.mean_thresholds, [0.84, 0.16])) / 2
    return float(np.median(bank.mean_thresholds)), float(max(spread, 1 / slope if slope else 1))


def split_responses(responses: Responses) -> Iterator[tuple[slice, Responses]]:
    """Yield consecutive chunks of persons, which bound the memory of per-response arrays."""
    for rows in responses.split_by_answers(_MAX_RESPONSES_PER_CHUNK):
        yield rows, responses if rows.stop - rows.start == len(responses) else responses.take(rows)
