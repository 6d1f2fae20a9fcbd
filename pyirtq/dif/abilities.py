"""The examinees' abilities in each pass of an analysis: given, estimated or re-estimated."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pyirtq.core.checks import check_float_array, check_settings, to_vector
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.tables import check_row_order
from pyirtq.core.types import Bools, Floats, Ints, TableLike, VectorLike
from pyirtq.dif.groups import FOCAL, ExamineeGroups
from pyirtq.dif.purification import (
    PassResult,
    PurificationOptions,
    PurificationResult,
    UntestableError,
    purify_items,
)
from pyirtq.dif.study import Study, parse_min_resp
from pyirtq.residuals.blocks import NO_GROUP
from pyirtq.residuals.dependence import (
    ESTIMATED_FROM_RESPONSES,
    AbilityDiagnosis,
    diagnose_abilities,
)
from pyirtq.responses.blocks import Responses
from pyirtq.scoring.estimate import estimate_abilities
from pyirtq.scoring.options import (
    PATTERN_METHODS,
    ScoringOptions,
    check_ncore,
    get_if_passed,
    parse_scoring_options,
)

_EXTRA_OPTIONS = ("fence_a", "fence_b", "tol", "se", "stval_opt", "intpol", "range_tcc")


class ScoringArguments(NamedTuple):
    """The unvalidated arguments that are forwarded to `est_score`."""

    x: object
    method: str
    range: VectorLike
    norm_prior: VectorLike
    nquad: int
    weights: TableLike
    ncore: int
    extra: Mapping[str, Any]

    def parse_options(self, n_persons: int) -> ScoringOptions:
        check_ncore(self.ncore, n_persons)
        return parse_scoring_options(
            self.method,
            x=self.x,
            range=self.range,
            norm_prior=get_if_passed("norm_prior", self.norm_prior),
            nquad=get_if_passed("nquad", self.nquad),
            weights=self.weights,
            methods=PATTERN_METHODS,
            **self.extra,
        )


@dataclass(frozen=True, eq=False)
class Abilities:
    """The (N,) abilities of one pass. NaN excludes a person from this and all later passes."""

    theta: Floats
    se: Floats
    n_answered: Ints
    item_mask: Bools
    """(J,) the items that have not been removed."""
    is_estimated: bool
    """Whether `theta` was estimated from those items, rather than passed as `score`."""

    @property
    def n_excluded(self) -> int:
        return int(np.isnan(self.theta).sum())

    def diagnose(self, responses: Responses) -> AbilityDiagnosis:
        """Return how `theta` relates to `responses`."""
        if self.is_estimated:
            return ESTIMATED_FROM_RESPONSES
        return diagnose_abilities(self.theta, responses)


class PassRunner:
    """Runs the first pass and the purification, and supplies the abilities of each pass."""

    def __init__(
        self,
        study: Study,
        groups: ExamineeGroups,
        score: VectorLike,
        min_resp: VectorLike,
        scoring: ScoringArguments,
        purification: PurificationOptions,
        *,
        se: VectorLike = None,
        min_resp_focal_only: bool = False,
    ) -> None:
        self.study, self.groups, self._purification = study, groups, purification
        check_settings(scoring.extra, "**scoring", _EXTRA_OPTIONS)
        needs_scoring = score is None or purification.purify
        self._options = scoring.parse_options(len(groups.codes)) if needs_scoring else None
        self._score = None if score is None else self._parse_vector(score, "score")
        self._se = None if score is None or se is None else self._parse_vector(se, "se", minimum=0)
        restricted_mask = groups.codes == FOCAL if min_resp_focal_only else True
        self._min_responses = parse_min_resp(min_resp) * restricted_mask

    def run_passes[T](
        self, test_items: Callable[[Abilities], PassResult[T, Abilities]]
    ) -> tuple[PassResult[T, Abilities], PurificationResult[T, Abilities] | None]:
        """Return the first pass of `test_items`, and the purification if it was requested."""
        first = test_items(self._get_initial_abilities())
        self._warn_if_excluded(
            first.state.n_excluded,
            t"were left out: no `score`, no response, or fewer than `min_resp` responses",
        )
        if not self._purification.purify:
            return first, None
        purified = purify_items(
            first, lambda *step: test_items(self._remove_item(*step)), self._purification
        )
        self._warn_if_excluded(
            purified.state.n_excluded - first.state.n_excluded,
            t"were left out in the purification, with too few responses to the remaining items",
        )
        return first, purified

    def _parse_vector(self, values: VectorLike, name: str, **conditions: Any) -> Floats:
        check_row_order(values, self.study.row_labels, name)
        vector, n_persons = to_vector(values, name), len(self.study.responses)
        if vector.dtype.kind in "bO" and any(isinstance(v, str | bool) for v in vector.tolist()):
            raise InputError(t"`{name}` holds text or logical values; give numbers.")
        return check_float_array(vector, name, length=n_persons, allow_na=True, **conditions)

    def _get_initial_abilities(self) -> Abilities:
        n_answered, item_mask = self.study.responses.n_answered, np.ones(len(self.study.bank), bool)
        unknown = np.full(len(n_answered), np.nan)
        if self._score is None:
            abilities = Abilities(unknown, unknown, n_answered, item_mask, is_estimated=True)
            return self._rescore_persons(abilities, slice(None))
        se = unknown if self._se is None else self._se
        return self._apply_min_resp(Abilities(self._score, se, n_answered, item_mask, False))

    def _remove_item(self, previous: Abilities, item: int, item_mask: Bools) -> Abilities:
        answered = self.study.responses.find_respondents(item)
        # Only the item's respondents need new estimates, which in an adaptive test are few.
        stale = ~np.isnan(previous.theta) & (answered | (not previous.is_estimated))
        current = Abilities(
            previous.theta, previous.se, previous.n_answered - answered, item_mask, True
        )
        return self._rescore_persons(current, slice(None) if stale.all() else np.flatnonzero(stale))

    def _rescore_persons(self, abilities: Abilities, persons: Ints | slice) -> Abilities:
        assert self._options is not None
        bank, responses, item_mask = self.study.bank, self.study.responses, abilities.item_mask
        if not item_mask.all():
            bank, responses = bank.take(item_mask), responses.take(persons, item_mask)
        estimates = estimate_abilities(bank, responses, self._options)
        theta, se = abilities.theta.copy(), abilities.se.copy()
        theta[persons], se[persons] = estimates.theta, estimates.se
        return self._apply_min_resp(replace(abilities, theta=theta, se=se))

    def _apply_min_resp(self, abilities: Abilities) -> Abilities:
        """Return `abilities` with NaN for the persons who have fewer than `min_resp` responses."""
        theta = np.where(abilities.n_answered < self._min_responses, np.nan, abilities.theta)
        codes = self.groups.codes[~np.isnan(theta)]
        sizes = np.bincount(codes[codes != NO_GROUP], minlength=len(self.groups))
        if not sizes.all():
            raise UntestableError(
                t"Nobody in group {self.groups.labels[sizes.argmin()]!r} has an ability: each has "
                t"NA as `score`, no response to the remaining items, or fewer than `min_resp`."
            )
        return replace(abilities, theta=theta)

    def _warn_if_excluded(self, n_excluded: int, reason: object) -> None:
        if n_excluded:
            warn(t"{n_excluded} of {len(self.study.responses)} examinees {reason}.", DataWarning)
