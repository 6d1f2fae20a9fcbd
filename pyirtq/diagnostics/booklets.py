"""`sx2_by_booklet`: S-X² where each examinee was given only some of the items."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from pyirtq.calibration.results import get_fit_weights
from pyirtq.core.calls import public
from pyirtq.core.checks import check_choice, check_float
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.printing import format_table
from pyirtq.core.result import Result
from pyirtq.core.tables import check_row_order
from pyirtq.core.types import Array, TableLike, VectorLike
from pyirtq.diagnostics import chi_square
from pyirtq.diagnostics.case_weights import make_repeated_rows
from pyirtq.diagnostics.summed_groups import compute_sx2, make_summed_tables
from pyirtq.diagnostics.sx2 import (
    make_fit_columns,
    parse_ability_distribution,
    warn_if_test_too_short,
)
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import tabulate_bank
from pyirtq.irt.parse import Fitted, parse_item_bank, parse_responses
from pyirtq.irt.quadrature import Quadrature
from pyirtq.responses.blocks import Responses
from pyirtq.responses.design import read_design
from pyirtq.responses.sparse import UNANSWERED

_BOOKLET_STATISTICS = np.dtype(
    [
        ("item", np.intp),
        ("chisq", float),
        ("n_free_cells", np.intp),
        ("n_examinee", np.intp),
        ("n_omitted", np.intp),
        ("pooled", bool),
    ]
)
"""The statistics of one item in one booklet."""


class Sx2ByBooklet(Result):
    """The result of `sx2_by_booklet`.

    Attributes
    ----------
    fit_stat : pandas.DataFrame
        A row per item: `id`, `chisq`, `df`, `crit.val`, `p`, `n_booklet`, `n_examinee` and
        `n_omitted`.
    by_booklet : pandas.DataFrame
        A row per booklet and item, as `sx2_fit` gives it for that booklet alone. `pooled` is False
        where the booklet has too few examinees to enter `fit_stat`.
    item_df : pandas.DataFrame
        The item metadata.
    alpha : float
        The significance level of the critical values.
    """

    fit_stat: pd.DataFrame
    by_booklet: pd.DataFrame
    item_df: pd.DataFrame
    alpha: float

    def to_string(self) -> str:
        """Return the table of pooled fit statistics."""
        n_booklets = self.by_booklet["booklet"].nunique()
        table = format_table(self.fit_stat, row_names=True, gap=2)
        return f"S-X2 item fit statistics, pooled over {n_booklets} booklet(s):\n{table}"


@public
def sx2_by_booklet(
    x: TableLike | Fitted,
    data: TableLike = None,
    booklet: VectorLike = None,
    *,
    D: float = 1,
    alpha: float = 0.05,
    min_collapse: float = 1,
    norm_prior: VectorLike = (0, 1),
    nquad: int = 30,
    weights: TableLike = None,
    pcm_loc: VectorLike = None,
    missing: VectorLike = None,
    omitted: Literal["wrong", "exclude"] = "wrong",
) -> Sx2ByBooklet:
    """Test each item's fit by S-X² within booklets, and pool over the booklets that contain it.

    An item's statistics and free cells are summed, and its parameters are subtracted once.
    Items that were not administered are not scored. The booklets must not depend on the
    responses: for adaptive and multistage tests use `irtfit`.

    Parameters
    ----------
    x : table or fit
        As in `sx2_fit`.
    data : table
        Item scores, examinees × items, NA where an item was omitted or not administered.
    booklet : vector, optional
        Each examinee's booklet; it contains the items that any of its examinees answered. By
        default the booklets are inferred from the pattern of responses.
    D, alpha, min_collapse, norm_prior, nquad, weights, pcm_loc
        As in `sx2_fit`.
    missing : scalar or vector, optional
        Codes of missing responses, besides NA.
    omitted : {"wrong", "exclude"}
        An unanswered item of the examinee's booklet scores 0, or the examinee is excluded. Choose
        "exclude" if the calibration did not score omissions as wrong either.

    Returns
    -------
    Sx2ByBooklet
        The pooled statistics, and those of each booklet.

    Examples
    --------
    >>> import numpy as np
    >>> from pyirtq import rnorm, set_seed, shape_df, simdat, sx2_by_booklet
    >>> x = shape_df(cats=[2] * 9, model="1PLM", default_par=True)
    >>> set_seed(1)
    >>> data = simdat(x, rnorm(600))
    >>> data[:300, :3] = data[300:, 6:] = np.nan
    >>> sx2_by_booklet(x, data).fit_stat.iloc[2:4]
       id   chisq  df  crit.val      p  n_booklet  n_examinee  n_omitted
    2  V3   4.154   4     9.488  0.386          1         300          0
    3  V4  13.845   9    16.919  0.128          2         600          0
    """
    bank = parse_item_bank(x, D)
    responses, scores = parse_responses(data, bank, missing, x=x)
    prior = parse_ability_distribution(x, weights, norm_prior, nquad)
    alpha = check_float(alpha, "alpha", above=0, below=1)
    min_count = check_float(min_collapse, "min_collapse", minimum=0)
    n_parameters = chi_square.count_parameters(bank, pcm_loc)
    exclude = check_choice(omitted, "omitted", ("wrong", "exclude")) == "exclude"
    check_row_order(booklet, scores.labels, "booklet")
    design = read_design(responses.codes != UNANSWERED, booklet)
    if (case_weights := get_fit_weights(x)) is not None:
        rows = make_repeated_rows(responses, case_weights, "S-X²")
        responses, design = responses.take(rows), replace(design, booklet=design.booklet[rows])

    by_label = {
        label: _compute_booklet_statistics(
            bank, items, responses.take(persons, items), prior, min_count, exclude
        )
        for label, persons, items in design
        if len(items) > 1
    }
    if not by_label:
        raise InputError(t"No booklet has two items, but S-X² needs a summed score. Use `irtfit`.")
    statistics = np.concatenate(list(by_label.values()))
    if n_omitted := statistics["n_omitted"].sum():
        treatment = "their examinees are left out" if exclude else "they count as 0"
        warn(t"{n_omitted} responses were omitted within a booklet; {treatment}.", DataWarning)

    item = statistics["item"]
    by_booklet = {
        "booklet": np.repeat(list(by_label), [len(rows) for rows in by_label.values()]),
        **make_fit_columns(
            bank.ids[item],
            statistics["chisq"],
            statistics["n_free_cells"] - n_parameters[item],
            alpha,
        ),
        **{name: statistics[name] for name in ("n_examinee", "n_omitted", "pooled")},
    }
    return Sx2ByBooklet(
        fit_stat=_pool_booklets(statistics[statistics["pooled"]], bank.ids, n_parameters, alpha),
        by_booklet=pd.DataFrame(by_booklet),
        item_df=tabulate_bank(bank),
        alpha=alpha,
    )


def _compute_booklet_statistics(
    bank: ItemBank,
    items: Array,
    responses: Responses,
    prior: Quadrature,
    min_count: float,
    exclude: bool,
) -> Array:
    """Return the statistics of `items` from the `responses` of one booklet's examinees."""
    statistics = np.zeros(len(items), dtype=_BOOKLET_STATISTICS)
    statistics["item"] = items
    if not responses.is_complete:
        statistics["n_omitted"] = np.count_nonzero(responses.codes == UNANSWERED, axis=0)
        if exclude:
            responses = responses.take(responses.n_answered == len(items))
    if len(responses):
        tables = make_summed_tables(bank.take(items), responses, prior, min_count)
        statistics["n_examinee"] = len(responses)
        statistics["chisq"] = compute_sx2(tables)
        statistics["n_free_cells"] = [table.n_free_cells for table in tables]
        statistics["pooled"] = [table.is_testable(min_count) for table in tables]
    return statistics


def _pool_booklets(
    statistics: Array, ids: Array, n_parameters: Array, alpha: float
) -> pd.DataFrame:
    def sum_by_item(name: str) -> Array:
        sums = np.bincount(statistics["item"], statistics[name], minlength=len(ids))
        return sums if name == "chisq" else sums.astype(np.intp)

    n_booklets, df = sum_by_item("pooled"), sum_by_item("n_free_cells") - n_parameters
    warn_if_test_too_short(ids, df)
    columns = make_fit_columns(ids, np.where(n_booklets, sum_by_item("chisq"), np.nan), df, alpha)
    counts = {name: sum_by_item(name) for name in ("n_examinee", "n_omitted")}
    return pd.DataFrame({**columns, "n_booklet": n_booklets, **counts})
