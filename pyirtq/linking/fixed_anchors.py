"""The input of a fixed-item calibration, from the link of a free calibration to a bank."""

import pandas as pd

from pyirtq.core.types import TableLike
from pyirtq.irt.item_table import tabulate_bank
from pyirtq.irt.parse import Fitted, parse_item_bank
from pyirtq.linking.result import Link


def make_fipc_form(linked: Link, base: TableLike | Fitted) -> tuple[pd.DataFrame, list[str]]:
    """Return the `x` and `fix_id` of `est_irt(fipc=True)` that fix the anchors `linked` used.

    The anchors have their rows of `base`, and the other items their rescaled estimates.
    """
    fixed_ids = linked.anchors["id"][~linked.anchors["removed"]].tolist()
    form = linked.rescaled
    bank = tabulate_bank(parse_item_bank(base, linked.D, "base"))
    rows = pd.concat([bank[bank["id"].isin(fixed_ids)], form[~form["id"].isin(fixed_ids)]])
    merged = rows.set_index("id").loc[form["id"]].reset_index()[form.columns]
    merged.attrs = {"D": linked.D}
    return merged, fixed_ids
