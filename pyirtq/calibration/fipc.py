"""Fixed-item parameter calibration (FIPC): the specification of the fixed items."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pyirtq.calibration.inputs import get_item_table
from pyirtq.core.calls import public
from pyirtq.core.checks import check_positions, to_str_list
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import Array, Ints, TableLike, VectorLike
from pyirtq.irt.item_table import read_item_table, tabulate_bank
from pyirtq.irt.metadata import shape_df


@public
def shape_df_fipc(
    x: TableLike,
    fix_loc: VectorLike = None,
    item_id: VectorLike = None,
    cats: VectorLike = None,
    model: VectorLike = None,
) -> pd.DataFrame:
    """Build the metadata of a form with fixed and new items, for `est_irt(fipc=True)`.

    Parameters
    ----------
    x : table or fit
        Metadata of the fixed items.
    fix_loc : vector of int
        The position on the form, counted from 1, of each row of `x`.
    item_id : vector of str, optional
        Ids of the new items, which fill the other positions in order. By default V1, V2, ...
    cats, model : scalar or vector
        Number of categories and model of the new items: one for all, or one each.

    Returns
    -------
    pandas.DataFrame
        Item metadata. New items have a = 1, thresholds of 0 and, under the 3PLM, g = 0.2.

    Examples
    --------
    >>> from pyirtq import shape_df, shape_df_fipc
    >>> anchor = shape_df({"a": 1.3, "b": -0.5}, item_id="old", cats=2, model="2PLM")
    >>> shape_df_fipc(anchor, fix_loc=2, item_id=["new1", "new2"], cats=2, model="3PLM")
         id  cats model  par.1  par.2  par.3
    0  new1     2  3PLM    1.0    0.0    0.2
    1   old     2  2PLM    1.3   -0.5    0.0
    2  new2     2  3PLM    1.0    0.0    0.2
    """
    anchors = get_item_table(x, "x")
    fixed = tabulate_bank(read_item_table(anchors, D=1))
    new = shape_df(item_id=item_id, cats=cats, model=model, default_par=True)
    n_items = len(fixed) + len(new)
    indices = check_positions(fix_loc, "fix_loc", n_items, distinct=True)
    if len(indices) != len(fixed):
        raise InputError(
            t"`fix_loc` has {len(indices)} positions for the {len(fixed)} items of `x`; "
            t"give the position of each on the new form."
        )
    order = np.argsort(np.concatenate([indices, np.setdiff1d(np.arange(n_items), indices)]))
    form = pd.concat([fixed, new]).iloc[order].reset_index(drop=True)
    form.attrs = dict(anchors.attrs)
    return form


def warn_if_fixing_without_fipc(fix_loc: VectorLike, fix_id: VectorLike) -> None:
    """Warn that `fix_loc` and `fix_id` are ignored, which puts all items on a new scale."""
    if fix_loc is not None or fix_id is not None:
        warn(t"No item was fixed: `fix_loc` and `fix_id` need fipc=True.", DataWarning)


def find_fixed_items(
    ids: Sequence[Array],
    fix_loc: Sequence[VectorLike] | None,
    fix_id: VectorLike,
    labels: Sequence[str],
) -> list[Ints]:
    """Return the indices of the fixed items in each form's `ids`.

    `labels` are the suffixes of the name `fix_loc` in messages.
    """
    if fix_id is None:
        entries = zip(fix_loc or [None] * len(ids), labels, ids, strict=True)
        indices = [
            check_positions(entry, f"fix_loc{label}", len(form_ids), distinct=True)
            for entry, label, form_ids in entries
        ]
    else:
        if fix_loc is not None:
            warn(t"`fix_id` names the fixed items, so `fix_loc` was ignored.", DataWarning)
        requested = set(to_str_list(fix_id, "fix_id"))
        if unknown := requested.difference(*ids):
            raise InputError(
                t"`fix_id` has {format_values(sorted(unknown))}, which matches no item id. "
                t"The ids are {format_values(np.concatenate(ids))}."
            )
        indices = [np.flatnonzero([name in requested for name in form_ids]) for form_ids in ids]
    if not any(map(len, indices)):
        raise InputError(t"`fipc` needs at least one fixed item; name it in `fix_loc` or `fix_id`.")
    return indices
