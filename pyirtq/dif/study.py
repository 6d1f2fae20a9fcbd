"""The items and responses of a DIF or drift analysis, validated."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.checks import (
    check_float,
    check_positions,
    make_numbered_names,
    make_unique,
    to_vector,
)
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.types import Bools, TableLike, VectorLike
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import make_item_bank
from pyirtq.irt.models import TWO_PL
from pyirtq.irt.parse import (
    Fitted,
    check_no_scaling_constant,
    get_fit_argument,
    parse_item_bank,
    parse_responses,
)
from pyirtq.responses.blocks import Responses
from pyirtq.responses.codes import read_scores


@dataclass(frozen=True, eq=False)
class Study:
    """N examinees' responses to J items."""

    bank: ItemBank
    responses: Responses
    skipped: Bools
    """(J,) items that count for the abilities, but are not tested."""
    row_labels: pd.Index[Any] | None
    """(N,) the examinees' labels, if they have any."""

    @property
    def item_keys(self) -> list[str]:
        """The ids made unique, for use as dict keys."""
        return make_unique(self.bank.ids.tolist())

    def format_items(self, item_mask: Bools) -> str:
        """Return the ids of the items in `item_mask`, for a message."""
        return f"item{'s' * (int(item_mask.sum()) > 1)} {format_values(self.bank.ids[item_mask])}"


def parse_study(
    bank: ItemBank, data: TableLike, missing: VectorLike, item_skip: VectorLike, x: object = None
) -> Study:
    """Check `data`, or that of a fitted `x`, and `item_skip` against the items."""
    responses, scores = parse_responses(data, bank, missing, x=x)
    return Study(bank, responses, _parse_item_skip(item_skip, len(bank)), scores.labels)


def parse_study_without_parameters(
    data: TableLike, missing: VectorLike, item_skip: VectorLike
) -> Study:
    """Check `data` as scores of 0 or 1, with placeholder items that have no parameters."""
    scores = read_scores(data, missing, one_item=True)
    n_items = scores.shape[1]
    labels = scores.columns if scores.is_long else make_numbered_names("item.", n_items)
    ids = np.array(labels, dtype=object)
    models, cats = np.full(n_items, TWO_PL.name, dtype=object), np.full(n_items, 2)
    scores.check_categories(cats, ids)
    bank = make_item_bank(ids, models, cats, np.empty((n_items, 0)), D=1, name="x")
    responses = Responses(scores.storage, bank.categories)
    return Study(bank, responses, _parse_item_skip(item_skip, n_items), scores.labels)


def parse_items_and_score(
    x: TableLike | Fitted, score: VectorLike, D: float
) -> tuple[ItemBank, VectorLike]:
    """Return the items, and `score` or the abilities of a fitted `x` that has them."""
    check_no_scaling_constant(x)
    return parse_item_bank(x, D), get_fit_argument(x, "score", score)


def check_dichotomous(bank: ItemBank, method: str) -> ItemBank:
    """Return `bank`, or raise an error that names `method` if an item is polytomous."""
    if (polytomous := bank.cats > 2).any():
        raise InputError(
            t"`x` has polytomous items ({format_values(bank.ids[polytomous])}), but `{method}` is "
            t"for items scored 0 or 1. Remove them, or use `rdif` or `crdif`."
        )
    return bank


def _parse_item_skip(item_skip: VectorLike, n_items: int) -> Bools:
    """Return the (J,) mask of `item_skip`: positions, or one logical per item."""
    values = np.empty(0) if item_skip is None else to_vector(item_skip, "item_skip")
    if texts := [value for value in values.tolist() if isinstance(value, str)]:
        raise InputError(
            t"`item_skip` holds text ({format_values(texts)}); give positions from 1 to "
            t"{n_items}, or one logical per item, such as `x['id'].isin(ids)`."
        )
    if not (len(values) and all(isinstance(value, bool) for value in values.tolist())):
        return np.bincount(check_positions(item_skip, "item_skip", n_items), None, n_items) > 0
    if len(values) != n_items:
        raise InputError(
            t"`item_skip` has {len(values)} logical values for {n_items} items; "
            t"give one per item, or positions."
        )
    return values.astype(bool)


def parse_alpha(alpha: VectorLike) -> float:
    """Validate the significance level `alpha`."""
    return check_float(alpha, "alpha", above=0, below=1)


def parse_min_resp(min_resp: VectorLike) -> float:
    """Validate `min_resp`, where None means 0."""
    return 0 if min_resp is None else check_float(min_resp, "min_resp", minimum=0)
