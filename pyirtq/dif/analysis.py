"""The residual analysis that `rdif`, `ripd`, `crdif` and `grdif` share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pyirtq.core.checks import check_choice
from pyirtq.core.config import get_config
from pyirtq.core.errors import DataWarning, ResultWarning, warn
from pyirtq.core.types import Bools, Floats, Ints, VectorLike
from pyirtq.dif.abilities import Abilities, PassRunner
from pyirtq.dif.moments import POWERS, ResidualMoments, compute_contrast_test, compute_z_statistics
from pyirtq.dif.null_distribution import MomentCalculator, PassMoments
from pyirtq.dif.purification import PassResult, PurificationResult
from pyirtq.dif.results import Columns, DifResult, to_positions
from pyirtq.dif.study import Study, parse_alpha
from pyirtq.irt.bank import ItemBank
from pyirtq.residuals.significance import ChiSquareTest

_MAX_INFORMATIVE_LOGIT = 6
"""This far from a threshold, a curve is within 0.0025 of its asymptote."""


@dataclass(frozen=True, eq=False)
class ResidualTests:
    """The tests of the raw residuals, the squared ones and both, by test name."""

    moments: PassMoments
    prefix: str
    """The common prefix of the test names."""

    @cached_property
    def is_calibrated(self) -> bool:
        """Whether some p-values come from other residuals than R's."""
        reported, tested = self.moments
        return not np.array_equal(reported.observed, tested.observed, equal_nan=True)

    @cached_property
    def reported(self) -> dict[str, ChiSquareTest]:
        """R's statistics."""
        return self._compute_tests(self.moments.reported)

    @cached_property
    def tested(self) -> dict[str, ChiSquareTest]:
        """The tests that give the p-values."""
        return self._compute_tests(self.moments.tested) if self.is_calibrated else self.reported

    @property
    def p_columns(self) -> Columns:
        return {f"p.{name}": test.p for name, test in self.tested.items()}

    def _compute_tests(self, moments: ResidualMoments) -> dict[str, ChiSquareTest]:
        return {
            self.prefix + suffix: compute_contrast_test(moments, powers)
            for suffix, powers in POWERS.items()
        }


@dataclass(frozen=True, eq=False)
class AnalysisStage(ResidualTests):
    """The tests of every item, either before or after purification."""

    study: Study
    alpha: float
    purified: PurificationResult[PassMoments, Abilities] | None = None

    @property
    def last_pass(self) -> Ints | None:
        return None if self.purified is None else self.purified.last_pass

    @cached_property
    def flags(self) -> dict[str, Bools]:
        is_tested = ~self.study.skipped
        return {name: (test.p <= self.alpha) & is_tested for name, test in self.tested.items()}

    @cached_property
    def full_df(self) -> dict[str, Floats]:
        """The degrees of freedom if no covariance is singular."""
        _, n_groups, _, n_residuals = self.moments.reported.observed.shape
        cats = self.study.bank.cats
        raw, squared = (n_groups - 1) * np.where(
            (cats > 2) & (n_residuals > 1), [cats - 1, cats], 1
        )
        return dict(zip(self.reported, 1.0 * np.array([raw, squared, raw + squared]), strict=True))


def analyse_residuals[ResidualResult: DifResult](
    result_class: type[ResidualResult],
    tabulate: Callable[[AnalysisStage], dict[str, Any]],
    runner: PassRunner,
    alpha: VectorLike,
    purify_by: VectorLike,
    n_residuals: int = 1,
) -> ResidualResult:
    """Run all passes and build the result. `tabulate` returns a stage's tables under R's keys."""
    raw, squared, joint = result_class.tests
    criterion = check_choice(purify_by, "purify_by", (joint, raw, squared))
    study, level, prefix = runner.study, parse_alpha(alpha), joint.removesuffix("rs")
    calculator = MomentCalculator(study, runner.groups, n_residuals, get_config()["r_defaults"])

    def test_items(abilities: Abilities) -> PassResult[PassMoments, Abilities]:
        moments = calculator.compute_pass_moments(abilities)
        test = compute_contrast_test(moments.tested, POWERS[criterion.removeprefix(prefix)])
        flagged = (test.p <= level) & ~study.skipped
        return PassResult(moments, flagged, test.negative_log_p, abilities)

    first, purified = runner.run_passes(test_items)
    if not first.state.is_estimated:
        _warn_if_other_scale(study.bank, float(np.nanmedian(first.state.theta)))

    subject = result_class.subject
    stages = [AnalysisStage(first.statistics, prefix, study, level)]
    flags = {name: to_positions(flagged) for name, flagged in stages[0].flags.items()}
    before = tabulate(stages[0]) | {f"{subject}_item": flags, "score": first.state.theta}
    after = {}
    if purified is not None:
        stages.append(AnalysisStage(purified.statistics, prefix, study, level, purified))
        after = tabulate(stages[1]) | purified.make_components(subject) | {"purify.by": criterion}
        after["score"] = purified.state.theta.copy() if len(purified.removed) else None
    _warn_if_singular(stages)
    return result_class.assemble(
        before,
        after,
        bool(after),
        {"alpha": level},
        _ranks=[{name: test.df for name, test in stage.tested.items()} for stage in stages],
        _calibrated=[_get_calibrated_statistics(stage, result_class) for stage in stages],
    )


def _get_calibrated_statistics(stage: AnalysisStage, result_class: type[DifResult]) -> Columns:
    """Return the statistics behind the p-values of `stage` by test name; empty if they are R's."""
    if not stage.is_calibrated:
        return {}
    z = compute_z_statistics(stage.moments.tested)
    return {
        name: z[:, index] if result_class.tests[name].scale == "z" else test.statistic
        for index, (name, test) in enumerate(stage.tested.items())
    }


def is_uninformative_theta(bank: ItemBank, theta: float) -> bool:
    """Return whether every item's curves are flat at `theta`."""
    logits = (items.compute_logits(np.array([theta])) for items in bank.groups)
    return all((np.abs(z) > _MAX_INFORMATIVE_LOGIT).all() for z in logits)


def _warn_if_other_scale(bank: ItemBank, median: float) -> None:
    if is_uninformative_theta(bank, median):
        warn(
            t"The median of `score`, {median:.4g}, is far from every item's location. The tests "
            t"need abilities on the scale of `x`, not sum scores or reported scores; omit `score` "
            t"to have them estimated.",
            DataWarning,
        )


def _warn_if_singular(stages: list[AnalysisStage]) -> None:
    study = stages[0].study
    is_deficient = [
        test.df < stage.full_df[name] for stage in stages for name, test in stage.tested.items()
    ]
    if (singular := np.any(is_deficient, axis=0) & ~study.skipped).any():
        warn(
            t"The residuals of {study.format_items(singular)} have a singular covariance, as when "
            t"all examinees have the same ability. The degrees of freedom are its rank.",
            ResultWarning,
        )
