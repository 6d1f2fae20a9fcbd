"""The purification loop: remove the most extreme item and retest, until none is flagged."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from pyirtq.core.checks import check_bool, check_int
from pyirtq.core.errors import ConvergenceWarning, InputError, warn
from pyirtq.core.messages import MessageLike
from pyirtq.core.progress import show_progress
from pyirtq.core.types import Bools, Floats, Ints, VectorLike
from pyirtq.dif.results import to_positions


class UntestableError(InputError):
    """The items cannot be tested. It propagates from the first pass, and ends a purification."""


class PurificationOptions(NamedTuple):
    """The validated arguments `purify`, `max_iter` and `verbose`."""

    purify: bool
    max_iter: int
    verbose: bool


def parse_purification_options(
    purify: VectorLike, max_iter: VectorLike, verbose: VectorLike
) -> PurificationOptions:
    """Validate the options; `max_iter` only if `purify` is true."""
    is_requested = check_bool(purify, "purify")
    max_passes = check_int(max_iter, "max_iter", minimum=1) if is_requested else 0
    return PurificationOptions(is_requested, max_passes, check_bool(verbose, "verbose"))


@dataclass(frozen=True, eq=False)
class PassResult[Statistics, State]:
    """One test of all J items. The entries of items that were removed earlier are ignored."""

    statistics: Statistics
    """A (J, ...) array, or nested named tuples of such arrays."""
    flagged: Bools
    priority: Floats
    """(J,) the flagged item with the largest value is removed next."""
    state: State


@dataclass(frozen=True, eq=False)
class PurificationResult[Statistics, State]:
    """Each item's result in the last pass that tested it."""

    statistics: Statistics
    flagged: Bools
    last_pass: Ints
    """(J,) counted from 0."""
    removed: Ints
    """The indices of the removed items, in order of removal."""
    state: State
    """Of the last finished pass."""
    complete: bool

    def make_components(self, subject: str) -> dict[str, Any]:
        """Return the components that every method's `with_purify` has, under R's keys."""
        return {
            f"{subject}_item": to_positions(self.flagged),
            "n.iter": int(self.last_pass.max()),
            "complete": self.complete,
        }


def purify_items[Statistics, State](
    first: PassResult[Statistics, State],
    retest: Callable[[State, int, Bools], PassResult[Statistics, State]],
    options: PurificationOptions,
) -> PurificationResult[Statistics, State]:
    """Purify from `first`. `retest(state, item, item_mask)` runs the pass after removing `item`."""
    latest, statistics, flagged = first, first.statistics, first.flagged
    item_mask, last_pass = np.ones_like(flagged), np.zeros(len(flagged), dtype=np.intp)
    removed: list[int] = []
    reason: MessageLike = (
        t"Items are still flagged after `max_iter` = {options.max_iter} passes; raise it."
    )
    with show_progress("Purification", None, options.verbose) as advance:
        while (flagged & item_mask).any() and len(removed) < options.max_iter:
            removed.append(int(np.where(flagged & item_mask, latest.priority, -np.inf).argmax()))
            item_mask[removed[-1]] = False
            try:
                if not item_mask.any():
                    raise UntestableError(t"Every item was flagged, so none is left to test.")
                latest = retest(latest.state, removed[-1], item_mask.copy())
            except UntestableError as error:
                reason = error.message
                break
            statistics = _update_rows(statistics, latest.statistics, item_mask)
            flagged = ~item_mask | latest.flagged
            last_pass[item_mask] += 1
            advance()
    complete = not flagged[last_pass == last_pass.max()].any()
    if not complete:
        warn(t"The purification is incomplete. {reason}", ConvergenceWarning)
    order = np.array(removed, dtype=np.intp)
    return PurificationResult(statistics, flagged, last_pass, order, latest.state, complete)


def _update_rows[Statistics](old: Statistics, new: Any, row_mask: Bools) -> Statistics:
    """Return `old` with the rows in `row_mask` taken from `new`, recursing into named tuples."""
    if isinstance(old, tuple):
        fields = (_update_rows(*pair, row_mask) for pair in zip(old, new, strict=True))
        return type(old)(*fields)
    return cast(Statistics, np.where(row_mask, new.T, np.transpose(cast(Any, old))).T)
