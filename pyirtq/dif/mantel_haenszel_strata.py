"""The strata of examinees with matched ability for the Mantel–Haenszel test.

Shapes: N persons, J items, A answered cells.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from pyirtq.core.types import Bools, Floats, Ints
from pyirtq.responses.blocks import Responses

NO_STRATUM = -1

_MIN_FORM_SIZE = 100
"""The number of examinees with the same items from which their total scores are matched exactly."""
_PERSONS_PER_STRATUM = 20
_MAX_QUANTILE_STRATA = 100
_EXTREME_SCORE_ADJUSTMENT = 0.3
_MAX_ITERATIONS = 50
_TOLERANCE = 0.01
_MAX_STEP = 1.0


def stratify_scores(score: Floats, max_total: int) -> Ints:
    """Return a stratum per distinct `score`, or quantile groups if those would be too small."""
    valid_mask = ~np.isnan(score)
    strata, distinct = pd.factorize(score)
    stratum_count = int(valid_mask.sum()) // _PERSONS_PER_STRATUM
    if len(distinct) <= max(max_total + 1, stratum_count):
        return strata
    levels = np.linspace(0, 1, max(min(stratum_count, _MAX_QUANTILE_STRATA), 2) + 1)[1:-1]
    edges = np.quantile(score[valid_mask], levels)
    return np.where(valid_mask, np.searchsorted(edges, score), NO_STRATUM)


class TotalScoreMatcher:
    """Matches examinees on their total score over any set of items.

    Total scores are comparable only among examinees who answered the same items. A large group of
    those is a form, and has strata of its own. All other examinees are matched on the Rasch ability
    that their total score implies, which allows for the difficulty of their items.
    """

    def __init__(self, responses: Responses) -> None:
        self._responses = responses
        forms = _find_forms(responses)
        self._is_equated = np.bincount(forms)[forms] < min(_MIN_FORM_SIZE, len(forms))
        self._forms = forms

    def make_strata(self, item_mask: Bools) -> Ints:
        """Return the (N,) strata, from 0, of the total score over the items in `item_mask`."""
        responses = self._responses
        totals = responses.sum_scores
        if not item_mask.all():
            totals = totals - responses.take(items=np.flatnonzero(~item_mask)).sum_scores
        keys = 1 + totals + (totals.max() + 1) * self._forms
        if self._is_equated.any():
            levels = self._model.compute_levels(item_mask)[self._is_equated]
            keys[self._is_equated] = levels - levels.max()
        return np.where(responses.n_answered > 0, pd.factorize(keys)[0], NO_STRATUM)

    @cached_property
    def _model(self) -> _BinomialRaschModel:
        return _BinomialRaschModel(self._responses)


def _find_forms(responses: Responses) -> Ints:
    """Return (N,) codes that are equal for the persons who answered the same items."""
    if responses.is_complete:
        return np.zeros(len(responses), dtype=np.intp)
    item_hashes = np.random.default_rng(0).integers(2**63, size=responses.shape[1])
    answers = responses.answers
    return pd.factorize(answers.sum_by_person(item_hashes[answers.item]))[0]


class _BinomialRaschModel:
    """Each point of an item is scored with the probability logistic(θ − b); fitted jointly."""

    def __init__(self, responses: Responses) -> None:
        answers, cats = responses.answers, responses.categories.cats
        self._counts = responses.n_answered
        self._persons = np.repeat(np.arange(len(responses)), self._counts)
        self._items, self._scores = answers.item.astype(np.intp), answers.score
        self._points = (cats - 1.0)[self._items]
        self._theta, self._easiness = np.zeros(len(responses)), np.zeros(len(cats))
        person_totals = _adjust_totals(self._persons, len(responses), self._scores, self._points)
        item_totals = _adjust_totals(self._items, len(cats), self._scores, self._points)
        for _ in range(_MAX_ITERATIONS):
            self._theta += self._compute_step(
                self._theta, self._points, person_totals, by_person=True
            )
            step = self._compute_step(self._theta, self._points, item_totals, by_person=False)
            # The adjusted totals need not balance, which would shift the whole scale each time.
            step -= step.mean()
            self._easiness += step
            if abs(step).max() < _TOLERANCE:
                break

    def compute_levels(self, item_mask: Bools) -> Ints:
        """Return the (N,) abilities from the items in `item_mask`, in steps of about one point."""
        theta, is_used = self._theta.copy(), item_mask[self._items]
        points = self._points * is_used
        totals = _adjust_totals(self._persons, len(theta), self._scores * is_used, points)
        for _ in range(_MAX_ITERATIONS):
            theta += (step := self._compute_step(theta, points, totals, by_person=True))
            if abs(step).max() < _TOLERANCE:
                break
        test_length = np.median(np.bincount(self._persons, points))
        return np.rint(theta * max(test_length, 1) / 4).astype(np.intp)

    def _compute_step(
        self, theta: Floats, points: Floats, totals: Floats, *, by_person: bool
    ) -> Floats:
        """Return Newton's step towards the `totals` of the persons, or else of the items."""
        indices = self._persons if by_person else self._items
        odds = np.exp(theta).repeat(self._counts)
        odds *= np.exp(self._easiness).take(self._items)
        terms = odds * points
        odds += 1
        terms /= odds
        gradient = totals - np.bincount(indices, terms, len(totals))
        terms /= odds
        information = np.bincount(indices, terms, len(totals))
        return np.asarray(np.nan_to_num(gradient / information).clip(-_MAX_STEP, _MAX_STEP))


def _adjust_totals(indices: Ints, count: int, scores: Ints, points: Floats) -> Floats:
    """Return the `count` sums of the (A,) `scores`, moved inside their range to have a solution."""
    maxima = np.bincount(indices, points, count)
    margin = _EXTREME_SCORE_ADJUSTMENT * (maxima > 0)
    return np.asarray(np.bincount(indices, scores, count).clip(margin, maxima - margin))
