"""The cuts of a population view, as a `make_panel_table` with a row per panel and cut."""

from typing import Literal

import pandas as pd

from pyirtq.core.checks import check_choice, check_unique, to_str_list
from pyirtq.core.errors import InputError
from pyirtq.core.types import VectorLike
from pyirtq.cuts.parsing import parse_cuts
from pyirtq.cuts.result import CutsResult, make_panel_table

type CutSelection = Literal["mean", "individual", "both"]

CUT_SELECTIONS: tuple[CutSelection, ...] = ("mean", "individual", "both")


def make_single_panel(
    cuts: object, cut_labels: VectorLike = None, *, allow_ties: bool = False
) -> pd.DataFrame:
    """Return one untitled panel of `cuts`. The cuts of a result may always be tied."""
    parsed = parse_cuts(cuts, allow_ties=allow_ties or isinstance(cuts, CutsResult))
    labels = parsed.names
    if cut_labels is not None:
        labels = to_str_list(cut_labels, "cut_labels", length=len(labels))
    check_unique(labels, "cut_labels")
    if not all(map(str.strip, labels)):
        raise InputError(t"`cut_labels` has a blank label; give every cut a name.")
    return make_panel_table(parsed.values[None], [" "], labels)


def select_panels(result: CutsResult, cut_selection: CutSelection) -> pd.DataFrame:
    """Return the rater panels of `result`, its aggregate panel, or both in that order."""
    selection = check_choice(cut_selection, "cut_selection", CUT_SELECTIONS)
    if selection == "individual" and result.get_rater_cuts() is None:
        raise InputError(
            t"The result has no cuts of single raters; compute it with per_rater=True."
        )
    return result.tabulate_panel_cuts(
        raters=selection != "mean", aggregate=selection != "individual"
    )
