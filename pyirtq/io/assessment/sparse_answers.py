"""A large, sparse file with a row per answer, which is never made dense.

Keys, recoding and scales depend only on the item and the response. So they are applied to a grid
of the V distinct responses by the J items, and each of the R answers looks its score up there.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pyirtq.core.errors import InputError
from pyirtq.core.types import Array, Ints
from pyirtq.responses.long import LongResponses

_MAX_GRID_SIZE = 10**7


@dataclass(frozen=True, eq=False)
class GridAnswers:
    """The answers as indices into a table of persons and into the grid."""

    persons: pd.DataFrame
    person_indices: Ints
    """(R,)."""
    items: pd.Categorical
    """(R,)."""
    grid_rows: Ints
    """(R,). The last row, −1, is for NA."""

    def select_items(self, names: list[str], new_names: list[str]) -> Self:
        """Return the answers to the items `names`, renamed and in that order."""
        renames = dict(zip(names, new_names, strict=True))
        items = self.items.set_categories(pd.Index(names)).rename_categories(renames)
        is_kept = items.codes >= 0
        return replace(
            self,
            person_indices=self.person_indices[is_kept],
            items=items[is_kept],
            grid_rows=self.grid_rows[is_kept],
        )

    def get_values(self, grid: Array) -> Array:
        """Return each answer's element of the (V + 1, J) `grid`."""
        return grid[self.grid_rows, self.items.codes]

    def to_long_responses(self, scores: Array, ids: pd.Index[Any]) -> LongResponses:
        """Return the (R,) `scores` of the persons with the given `ids`, in their order."""
        all_ids = pd.Index(self.persons.iloc[:, 0].to_numpy())
        persons = pd.Categorical.from_codes(ids.get_indexer(all_ids)[self.person_indices], ids)
        name = str(ids.name)
        table = pd.DataFrame({name: persons, "_item": self.items, "_score": scores}, copy=False)
        is_present = persons.codes >= 0
        return LongResponses(
            table if is_present.all() else table[is_present], name, "_item", "_score"
        )


def make_response_grid(
    items: pd.Categorical, responses: pd.Series[Any]
) -> tuple[pd.DataFrame, Ints]:
    """Return the (V + 1, J) responses that occur, NA elsewhere, and each answer's row in it."""
    rows, values = pd.factorize(responses)
    if len(values) * len(items.categories) > _MAX_GRID_SIZE:
        raise InputError(
            t"Column {responses.name!r} has {len(values):,} different responses. Pass the column "
            t"of scores or selected options as `response_column`."
        )
    is_used = np.zeros((len(values) + 1, len(items.categories)), dtype=bool)
    is_used[rows, items.codes] = True
    dtype = float if pd.api.types.is_numeric_dtype(values) else object
    column = np.append(np.asarray(values, dtype=dtype), np.nan)[:, None]
    grid = pd.DataFrame(np.where(is_used, column, np.nan), columns=items.categories, dtype=dtype)
    return grid, rows.astype(np.min_scalar_type(-len(is_used)))
