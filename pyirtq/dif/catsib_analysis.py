"""The passes of `catsib`, and the tables of their results."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pyirtq.core.errors import ResultWarning, warn
from pyirtq.core.types import Floats, Ints
from pyirtq.dif.abilities import Abilities, PassRunner
from pyirtq.dif.bins import BinCounts, BinRule, make_bin_counter
from pyirtq.dif.contingency import make_contingency_tables
from pyirtq.dif.matching import compute_matched_z, is_shifted
from pyirtq.dif.purification import PassResult, UntestableError
from pyirtq.dif.regression_correction import MIN_RELIABILITY, fit_regression_correction
from pyirtq.dif.results import (
    DifResult,
    make_count_columns,
    make_item_frame,
    mask_skipped,
    round_columns,
    to_positions,
)
from pyirtq.dif.sibtest import BetaStatistics
from pyirtq.dif.study import Study
from pyirtq.residuals.significance import make_z_test


class CatsibOptions(NamedTuple):
    """The validated options of `catsib`."""

    weighting_groups: list[int]
    limits: tuple[float, float]
    bin_rule: BinRule
    alpha: float
    rho_screen: bool
    use_r_p_values: bool


class _PassStatistics(NamedTuple):
    """The bins of R's statistics, and the (J,) z that gives the p-values."""

    bins: BinCounts
    tested_z: Floats


def analyse_bins[T: DifResult](
    result_class: type[T], runner: PassRunner, options: CatsibOptions
) -> T:
    """Run all passes of CATSIB and build the result."""
    study, groups = runner.study, runner.groups
    count_bins = make_bin_counter(study.responses, groups.codes)
    reliabilities: list[float] = []

    def test_items(abilities: Abilities) -> PassResult[_PassStatistics, Abilities]:
        theta, item_mask = abilities.theta, abilities.item_mask & ~study.skipped
        correction = fit_regression_correction(
            abilities, groups, options.limits, options.rho_screen
        )
        reliabilities.extend(correction.reliability)
        bins = count_bins(correction.correct_abilities(theta, groups.codes), options.bin_rule)
        z = BetaStatistics(bins, options.weighting_groups).z
        if not options.use_r_p_values:
            matched_z = compute_matched_z(study, groups, abilities, options.limits, count_bins)
            if is_shifted(z[item_mask], matched_z[item_mask]):
                z = matched_z
        if not abilities.item_mask.all() and item_mask.any() and not bins.n[item_mask].any():
            raise UntestableError(t"No remaining item has a bin with enough of both groups.")
        test = make_z_test(z)
        flagged = (test.p <= options.alpha) & ~study.skipped
        return PassResult(_PassStatistics(bins, z), flagged, test.negative_log_p, abilities)

    first, purified = runner.run_passes(test_items)

    tabulate = partial(_tabulate_stage, study, options.weighting_groups)
    stages, after = [first.statistics], {}
    before = tabulate(first.statistics) | {"dif_item": to_positions(first.flagged)}
    if purified is not None:
        stages.append(purified.statistics)
        after = tabulate(purified.statistics, purified.last_pass) | purified.make_components("dif")
    _warn_if_unreliable(min(reliabilities))
    _warn_if_no_shared_bin(study, stages)
    calibrated = [
        {}
        if np.array_equal(z, BetaStatistics(bins, options.weighting_groups).z, equal_nan=True)
        else {"beta": z}
        for bins, z in stages
    ]
    criterion = {"alpha": options.alpha}
    return result_class.assemble(before, after, bool(after), criterion, _calibrated=calibrated)


def _warn_if_unreliable(reliability: float) -> None:
    if reliability < MIN_RELIABILITY:
        warn(
            t"The reliability of a group's abilities was estimated as {reliability:.3g} and raised "
            t"to {MIN_RELIABILITY}, so the regression correction of beta is unreliable. The usual "
            t"cause is a few very large standard errors; a narrower `range` excludes them.",
            ResultWarning,
        )


def _warn_if_no_shared_bin(study: Study, stages: list[_PassStatistics]) -> None:
    has_no_bin = np.any([~stage.bins.n.any(axis=(1, 2)) for stage in stages], axis=0)
    if (unmatched := has_no_bin & ~study.skipped).any():
        warn(
            t"No bin has `min_binsize` responses of both groups to "
            t"{study.format_items(unmatched)}, so beta is NaN.",
            ResultWarning,
        )


def _tabulate_stage(
    study: Study, weighting_groups: list[int], stage: _PassStatistics, last_pass: Ints | None = None
) -> dict[str, Any]:
    reported, p = BetaStatistics(stage.bins, weighting_groups), make_z_test(stage.tested_z).p
    columns = {"beta": reported.beta, "se": reported.se, "z.beta": reported.z, "p": p}
    columns = mask_skipped(round_columns(columns), study.skipped)
    columns |= make_count_columns(stage.bins.n.sum(axis=2))
    tables = make_contingency_tables(reported, ~study.skipped)
    return {
        "dif_stat": make_item_frame(study.bank.ids, columns, last_pass),
        "contingency": dict(zip(study.item_keys, tables, strict=True)),
    }
