"""The administration of a panel to all examinees, one stage at a time.

Shapes: N persons, J items in the bank, S stages. Persons with equal paths form a cohort.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from string.templatelib import Template

import numpy as np

from pyirtq.core.types import Floats, Ints
from pyirtq.mst.modules import MstPanel
from pyirtq.mst.routing import RoutingRule
from pyirtq.numerics.blas import limit_blas_threads
from pyirtq.responses.blocks import Responses
from pyirtq.scoring.estimate import estimate_abilities
from pyirtq.scoring.options import SUM_METHODS, ScoringOptions
from pyirtq.scoring.sum_scores import invert_tcc, tabulate_sum_scores


@dataclass(frozen=True, eq=False)
class AdministrationOptions:
    """The routing rule, and the scoring options between the stages and after the last."""

    rule: RoutingRule
    routing: ScoringOptions
    final: ScoringOptions


@dataclass(eq=False)
class AdministrationResult:
    """Each person's path and estimates, and the conditions to warn about."""

    path: Ints
    """(N, S) modules."""
    theta: Floats
    """(N, S) the estimate after each stage."""
    se: Floats
    """(N,) of the last estimate."""
    n_answered: Ints
    """(N,) on the whole path."""
    has_missing_scored_zero: bool = False
    table_warnings: list[Template] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Cohort:
    path: Ints
    persons: Ints


def administer_panel(
    panel: MstPanel,
    codes: Ints,
    first_modules: Ints,
    administration: AdministrationOptions,
    advance: Callable[[], None],
) -> AdministrationResult:
    """Route and score the persons with (N, J) `codes`, starting at (N,) `first_modules`."""
    shape = (len(codes), len(panel.routes.stages))
    result = AdministrationResult(
        np.empty(shape, dtype=np.intp),
        np.empty(shape),
        np.empty(len(codes)),
        np.empty_like(first_modules),
    )
    cohorts = list(
        _split_cohort(_Cohort(np.empty(0, dtype=np.intp), np.arange(len(codes))), first_modules)
    )
    with limit_blas_threads():
        for stage in range(shape[1] - 1):
            next_cohorts: list[_Cohort] = []
            for cohort in cohorts:
                theta, _ = _score_cohort(panel, codes, cohort, administration.routing, result)
                # Without a new estimate the previous one is kept.
                previous = result.theta[cohort.persons, stage - 1] if stage else 0.0
                theta = np.where(np.isnan(theta), previous, theta)
                result.theta[cohort.persons, stage] = theta
                reachable = panel.routes.get_successors(cohort.path[-1])
                next_cohorts += _split_cohort(
                    cohort, reachable[administration.rule(reachable, theta)]
                )
            cohorts = next_cohorts
            advance()
        for cohort in cohorts:
            theta, se = _score_cohort(panel, codes, cohort, administration.final, result)
            result.theta[cohort.persons, -1], result.se[cohort.persons] = theta, se
            result.path[cohort.persons] = cohort.path
        advance()
    return result


def _split_cohort(cohort: _Cohort, modules: Ints) -> Iterator[_Cohort]:
    for module in np.flatnonzero(np.bincount(modules)):
        yield _Cohort(np.append(cohort.path, module), cohort.persons[modules == module])


def _score_cohort(
    panel: MstPanel,
    codes: Ints,
    cohort: _Cohort,
    options: ScoringOptions,
    result: AdministrationResult,
) -> tuple[Floats, Floats]:
    """Return the estimates of `cohort` on its path, and record warning conditions in `result`."""
    items = panel.get_path_items(cohort.path)
    bank = panel.bank.take(items)
    responses = Responses(codes[cohort.persons][:, items], bank.categories)
    result.n_answered[cohort.persons] = responses.n_answered
    if options.method not in SUM_METHODS:
        estimates = estimate_abilities(bank, responses, options)
        return estimates.theta, estimates.se
    without_se = options.method == "INV.TCC" and not options.se
    table = (invert_tcc if without_se else tabulate_sum_scores)(bank, options)
    result.table_warnings += filter(None, [table.warning])
    answered = responses.n_answered > 0
    result.has_missing_scored_zero |= bool((responses.n_answered[answered] < len(items)).any())
    return (
        np.where(answered, table.theta[responses.sum_scores], np.nan),
        np.where(answered & options.se, table.se[responses.sum_scores], np.nan),
    )
