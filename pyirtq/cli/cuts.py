"""`pyirtq cuts`."""

from pathlib import Path
from typing import Annotated, Any

import pyirtq
from pyirtq.cli import inputs
from pyirtq.cli.messages import print_notes
from pyirtq.cli.options import (
    CUT_METHOD,
    ENCODING,
    LAYOUT,
    RATINGS,
    Out,
    Plot,
    add_options,
    declare_flag,
    declare_list,
    declare_option,
    make_argument,
    select_options,
)
from pyirtq.cli.output import CommandResult, check_result_paths, write_result
lazy from pyirtq.cuts.idm.result import IdmCuts
lazy from pyirtq.cuts.result import CutsResult
lazy from pyirtq.io.export import get_data_components

_ALIASES = frozendict(missing=declare_list("--missing", "CODES", "As --unrated.", "Ratings"))
_RECODING = frozendict(
    recode=declare_list("--recode", "MAP", "Replace ratings, as in 0=1,x=NA.", "Ratings")
)
_FIXED_FORM = "Angoff and Bookmark"
_OPTIONS = frozendict(
    items=declare_option(
        Path,
        "--items",
        "FILE",
        "Item parameters, which give the cuts their scale; for Bookmark, the booklet's.",
    ),
    D=declare_option(float, "--D", "NUMBER", "The scaling constant; by default the items', or 1."),
    missing_ratings=declare_option(
        str,
        "--missing-ratings",
        "RULE",
        "drop or error; also smooth (moving-average). For angoff, error or item_mean.",
        "Ratings",
    ),
    max_scores=declare_list(
        "--max-scores", "NUMBERS", "Without --items: each item's maximum score.", _FIXED_FORM
    ),
    final_round=declare_option(
        str, "--final-round", "ROUND", "The round that counts; by default the last.", _FIXED_FORM
    ),
    rating_type=declare_option(
        str,
        "--rating-type",
        "NAME",
        "probability, percentage or score; by default detected.",
        _FIXED_FORM,
    ),
    convention=declare_option(
        str,
        "--convention",
        "NAME",
        "The cut's page: before (the default), on or midpoint.",
        _FIXED_FORM,
    ),
    aggregate=declare_option(
        str,
        "--aggregate",
        "NAME",
        "Of bookmarks: median (the default), mean or median_page.",
        _FIXED_FORM,
    ),
    correct_guessing=declare_flag(
        "--correct-guessing/--no-correct-guessing",
        "Whether the pages' locations leave out guessing.",
        _FIXED_FORM,
    ),
)


@add_options(_OPTIONS, CUT_METHOD, RATINGS, _ALIASES, _RECODING, LAYOUT, ENCODING)
def run_cuts(
    file: Annotated[
        Path, make_argument("FILE", "A row per item or per rating; for Bookmark, per rater.")
    ],
    plot: Plot = None,
    out: Out = None,
    **options: Any,
) -> None:
    """Cut scores from a panel's ratings: item-descriptor matching, Angoff or Bookmark.

    Example: `pyirtq cuts ratings.xlsx --method mapt --plot cuts.png --out cuts.xlsx`

    Example: `pyirtq cuts pages.csv --method bookmark --items bank.csv --out cuts.rds`
    """
    output_paths = check_result_paths(out, plot, inputs.list_input_paths(options, file))
    if "missing" in options:
        options["unrated"] = options.get("unrated", []) + options["missing"]
    ratings = pyirtq.read_ratings(
        file, **select_options(options, RATINGS, _RECODING, LAYOUT, ENCODING)
    )
    print_notes(ratings.notes)
    with inputs.explain_layout_errors():
        cuts = pyirtq.compute_cuts(
            ratings, **select_options(options, CUT_METHOD, _OPTIONS, ENCODING)
        )
    write_cuts(cuts, output_paths)


def write_cuts(cuts: CutsResult, paths: list[Path]) -> None:
    """Print the summary of `cuts`, and save or plot them to `paths`."""
    components = {"cuts_summary": cuts["cuts_summary"]} | get_data_components(cuts)
    if not isinstance(cuts, IdmCuts):
        components["cuts_summary"] = cuts["cuts_summary"].assign(cut_scale=cuts.scale_kind)

    def make_plot() -> Any:
        if isinstance(cuts, IdmCuts):
            return pyirtq.plotCutsIDM(cuts, show_aggregate=True)
        return cuts.plot()

    result = CommandResult(str(pyirtq.summary(cuts)), cuts, components, make_plot=make_plot)
    write_result(result, paths)
