"""Item parameters as arrays.

Shapes: J items, Q abilities, and C score categories counted over all items, item by item.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pyirtq.core.types import Array, Bools, Floats, Ints
from pyirtq.irt.models import MODELS, ItemModel, compute_mean_score
from pyirtq.numerics.blocks import map_blocks, split_rows
from pyirtq.responses.categories import Categories

MAX_BLOCK_ELEMENTS = 2**16
"""Larger temporaries are returned to the operating system and page-faulted in on every use."""


@dataclass(frozen=True, eq=False)
class ItemGroup:
    """n items with one `general_model` and K categories, which are evaluated together."""

    model: ItemModel
    items: Ints
    """(n,) indices in the bank."""
    rows: Ints
    """(K, n) indices along the category axis."""
    slope: Floats
    """(n, 1) D a."""
    thresholds: Floats
    """(K − 1, n, 1)."""
    guessing: Floats
    """(n, 1)."""

    def compute_logits(self, theta: Floats) -> Floats:
        """Return the (K − 1, n, Q) logits D a (θ − b)."""
        z = theta - self.thresholds
        z *= self.slope
        return z

    def compute_probabilities(self, theta: Floats) -> Floats:
        """Return the (K, n, Q) category probabilities."""
        return self.model.compute_probabilities(self.compute_logits(theta), self.guessing)

    def compute_log_probabilities(self, theta: Floats) -> Floats:
        """Return the (K, n, Q) log-probabilities."""
        return self.model.compute_log_probabilities(self.compute_logits(theta), self.guessing)

    def compute_probability_gradients(self, theta: Floats) -> Floats:
        """Return the (K, n, Q) derivatives of the category probabilities by θ."""
        gradients = self.model.compute_log_gradients(self.compute_logits(theta), self.guessing)
        return self.slope * gradients * self.compute_probabilities(theta)

    def compute_expected_scores(self, theta: Floats) -> Floats:
        """Return the (n, Q) item characteristic curves."""
        return self.model.compute_expected_scores(self.compute_logits(theta), self.guessing)

    def compute_information(self, theta: Floats) -> Floats:
        """Return the (n, Q) Fisher information about θ."""
        z = self.compute_logits(theta)
        return self.model.compute_information(z, self.guessing) * self.slope**2


type _GroupFunction = Callable[[ItemGroup, Floats], Floats]


@dataclass(frozen=True, eq=False)
class ItemBank:
    """The items of a test or a pool."""

    ids: Array
    """(J,) strings."""
    models: Array
    """(J,) keys of `MODELS`."""
    cats: Ints
    """(J,) numbers of score categories."""
    a: Floats
    """(J,) slopes, without D."""
    b: Floats
    """(J, max(cats) − 1) difficulties or thresholds, padded with NaN."""
    g: Floats
    """(J,) guessing parameters; 0 if the model has none."""
    D: float

    def __len__(self) -> int:
        return len(self.cats)

    @property
    def max_score(self) -> int:
        return int(self.cats.sum()) - len(self)

    @property
    def has_guessing(self) -> Bools:
        """(J,) whether each item's model has a guessing parameter."""
        return match_models(self.models, lambda model: model.has_guessing)

    @property
    def parameter_counts(self) -> Ints:
        """(J,) each item's number of parameters, excluding a slope that is common to all items."""
        has_common_slope = match_models(self.models, lambda model: model.has_common_slope)
        return self.cats + self.has_guessing - has_common_slope

    @property
    def mean_thresholds(self) -> Floats:
        """(J,) each item's difficulty or mean threshold, which irtQ uses as its location."""
        return np.asarray(np.nanmean(self.b, axis=1))

    @cached_property
    def categories(self) -> Categories:
        return Categories(self.cats)

    @cached_property
    def groups(self) -> tuple[ItemGroup, ...]:
        general_models = (MODELS[name].general_model for name in self.models)
        return tuple(
            ItemGroup(
                model,
                items,
                rows,
                slope=self.D * self.a[items, None],
                thresholds=np.ascontiguousarray(self.b[items, : len(rows) - 1].T)[:, :, None],
                guessing=self.g[items, None],
            )
            for model, items, rows in self.group_items(enumerate(general_models))
        )

    def group_items(
        self, item_models: Iterable[tuple[int, ItemModel]]
    ) -> list[tuple[ItemModel, Ints, Ints]]:
        """Group pairs of item index and model by model and number of categories.

        Returns each group's model, (n,) item indices and (K, n) indices along the category axis.
        """
        members: dict[tuple[ItemModel, int], list[int]] = {}
        category_counts = self.cats.tolist()
        for item, model in item_models:
            members.setdefault((model, category_counts[item]), []).append(item)
        return [
            (model, np.array(items), self.categories.first[items] + np.arange(cats)[:, None])
            for (model, cats), items in members.items()
        ]

    def take(self, items: Array) -> Self:
        """Return the bank of `items`, given as indices or as a mask."""
        fields = ("ids", "models", "cats", "a", "b", "g")
        return replace(self, **{name: getattr(self, name)[items] for name in fields})

    def rescale(self, A: float, B: float) -> Self:
        """Return the same items on the scale A θ + B."""
        a, b = np.empty(self.a.shape), np.empty(self.b.shape)
        for group in self.groups:
            items = group.items
            a[items], b[items] = group.model.rescale(self.a[items], self.b[items], A, B)
        return replace(self, a=a, b=b)

    def compute_locations(
        self, response_probability: float = 0.5, correct_guessing: bool = True
    ) -> Floats:
        """Return the abilities at which P(score ≥ k) is `response_probability`, shaped as `b`.

        With `correct_guessing`, the probability excludes guessing: it is that of the item with
        g = 0. Without, an item whose g is at least `response_probability` has the location NaN.
        So has an item with a slope of 0.
        """
        locations = np.full(self.b.shape, np.nan)
        for group in self.groups:
            guessing = np.zeros(len(group.items)) if correct_guessing else group.guessing[:, 0]
            locations[group.items, : len(group.thresholds)] = group.model.compute_locations(
                group.slope[:, 0], group.thresholds[:, :, 0], guessing, response_probability
            ).T
        return locations

    def compute_probabilities(self, theta: Floats) -> Floats:
        """Return the (C, Q) category probabilities."""
        return self._evaluate_by_category(ItemGroup.compute_probabilities, theta)

    def compute_log_probabilities(self, theta: Floats) -> Floats:
        """Return the (C, Q) log-probabilities, which are always finite."""
        return self._evaluate_by_category(ItemGroup.compute_log_probabilities, theta)

    def compute_probability_gradients(self, theta: Floats) -> Floats:
        """Return the (C, Q) derivatives of the category probabilities by θ."""
        return self._evaluate_by_category(ItemGroup.compute_probability_gradients, theta)

    def compute_traces(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return the (C, Q) category probabilities and the (J, Q) expected scores."""
        prob = np.empty((len(self.categories.item), len(theta)))
        expected = np.empty((len(self), len(theta)))

        def fill_block(group: ItemGroup, nodes: slice) -> None:
            prob[group.rows, nodes] = block = group.compute_probabilities(theta[nodes])
            expected[group.items, nodes] = compute_mean_score(block)

        self._fill_blocks(fill_block, len(theta))
        return prob, expected

    def compute_expected_scores(self, theta: Floats) -> Floats:
        """Return the (J, Q) item characteristic curves."""
        return self._evaluate_by_item(ItemGroup.compute_expected_scores, theta)

    def compute_expected_total(self, theta: Floats) -> Floats:
        """Return the (Q,) test characteristic curve."""
        return np.asarray(self.compute_expected_scores(theta).sum(axis=0))

    def compute_information(self, theta: Floats) -> Floats:
        """Return the (J, Q) Fisher information about θ."""
        return self._evaluate_by_item(ItemGroup.compute_information, theta)

    def _evaluate_by_category(self, function: _GroupFunction, theta: Floats) -> Floats:
        values = np.empty((len(self.categories.item), len(theta)))

        def fill_block(group: ItemGroup, nodes: slice) -> None:
            values[group.rows, nodes] = function(group, theta[nodes])

        self._fill_blocks(fill_block, len(theta))
        return values

    def _evaluate_by_item(self, function: _GroupFunction, theta: Floats) -> Floats:
        values = np.empty((len(self), len(theta)))

        def fill_block(group: ItemGroup, nodes: slice) -> None:
            values[group.items, nodes] = function(group, theta[nodes])

        self._fill_blocks(fill_block, len(theta))
        return values

    def _fill_blocks(self, fill_block: Callable[[ItemGroup, slice], None], node_count: int) -> None:
        """Call `fill_block` for each group and each cache-sized block of abilities."""
        blocks = [
            (group, nodes)
            for group in self.groups
            for nodes in split_rows((node_count, group.rows.size), MAX_BLOCK_ELEMENTS)
        ]
        if len(blocks) > len(self.groups):
            map_blocks(lambda block: fill_block(*block), blocks)
        else:
            for block in blocks:
                fill_block(*block)


def match_models(names: Array, predicate: Callable[[ItemModel], bool]) -> Bools:
    """Return a mask of the `names` of registered models that satisfy `predicate`."""
    matches = {name for name, model in MODELS.items() if predicate(model)}
    return np.fromiter(map(matches.__contains__, names.tolist()), bool, len(names))
