"""CATSIB's contingency table of each item: the used bins, then a row of totals."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from pyirtq.core.types import Array, Bools, Floats, Ints
from pyirtq.dif.groups import FOCAL, REFERENCE
from pyirtq.dif.results import round_columns
from pyirtq.dif.sibtest import BetaStatistics


def make_contingency_tables(
    statistics: BetaStatistics, item_mask: Bools
) -> Iterator[pd.DataFrame | float]:
    """Yield one table per item, or NaN for an item outside `item_mask`."""
    bins = statistics.bins
    row_mask = np.column_stack([bins.n[:, REFERENCE] > 0, item_mask]) & item_mask[:, None]
    # Slicing one long frame is much faster than constructing a frame per item.
    stacked = _stack_tables(statistics, row_mask)
    unweighted = stacked.drop(columns="weight").assign(bin=np.nan)
    starts = np.append(0, np.cumsum(row_mask.sum(axis=1))).tolist()
    for (start, stop), has_both_groups in zip(pairwise(starts), bins.has_both_groups, strict=True):
        table = (stacked if has_both_groups else unweighted).iloc[start:stop]
        yield table.reset_index(drop=True) if stop > start else np.nan


def _stack_tables(statistics: BetaStatistics, row_mask: Bools) -> pd.DataFrame:
    """Return all tables concatenated, with the (J, B + 1) bins and totals in `row_mask`."""
    bins, no_total = statistics.bins, np.full(len(row_mask), np.nan)

    def make_column(by_bin: Array, total: Array = no_total) -> Array:
        return np.asarray(np.column_stack([by_bin, total])[row_mask])

    columns = {"bin": _make_bin_labels(bins.edges, *np.nonzero(row_mask))}
    for code, name in ((REFERENCE, "ref"), (FOCAL, "foc")):
        columns[f"n.{name}"] = make_column(bins.n[:, code], bins.n[:, code].sum(axis=1))
        measures = {f"prop.{name}": statistics.proportion, f"var.{name}": statistics.variance}
        columns |= round_columns(
            {key: make_column(values[:, code]) for key, values in measures.items()}
        )
    columns["n.total"] = columns["n.ref"] + columns["n.foc"]
    columns["weight"] = make_column(statistics.weight)
    columns["beta"] = make_column(statistics.bin_beta, statistics.beta)
    columns["var.beta"] = make_column(statistics.bin_variance, statistics.beta_variance)
    return pd.DataFrame(columns)


def _make_bin_labels(edges: Floats, items: Ints, bin_indices: Ints) -> Array:
    """Return the labels of the given bins, formatting each distinct row of `edges` once."""
    edge_codes, _ = pd.factorize(np.array([row.tobytes() for row in edges], dtype=object))
    _, first_items = np.unique(edge_codes, return_index=True)
    labels = np.full((len(first_items), edges.shape[1]), "Total", dtype=object)
    for row, item in zip(labels, first_items, strict=True):
        intervals = _format_intervals(edges[item])
        row[: len(intervals)] = intervals
    return np.asarray(labels[edge_codes[items], bin_indices])


def _format_intervals(edges: Floats) -> list[str]:
    """Return labels as R's `cut` does, with the fewest digits from 7 that keep `edges` distinct."""
    edges = edges[~np.isnan(edges)] + 0.0
    for digits in range(7, 13):
        ends = [f"{edge:.{digits}g}" for edge in edges]
        if len(set(ends)) == len(ends):
            break
    return [
        f"{'(' if index else '['}{low},{high}]" for index, (low, high) in enumerate(pairwise(ends))
    ]
