"""`link_forms`: a new form's items and raw scores on the scale of a base form."""

from typing import Any

import pandas as pd
lazy from plotnine import ggplot

from pyirtq.core.calls import public
from pyirtq.core.checks import check_int
from pyirtq.core.printing import format_table
from pyirtq.core.result import Result
from pyirtq.core.types import VectorLike
from pyirtq.io.assessment.items import ItemsLike
from pyirtq.io.assessment.names import parse_str_list
from pyirtq.linking.equating import equate_observed_score, equate_true_score
from pyirtq.linking.link import link
from pyirtq.linking.result import Link
from pyirtq.workflows.inputs import drop_none, read_fit_or_items


class FormLink(Result, r_class="link_forms"):
    """The result of `link_forms`. `plot` draws the anchors.

    Attributes
    ----------
    conversion : pandas.DataFrame
        Each sum.score of the new form, its theta on the base scale, and the base form's
        equivalent by true.score and by observed.score equating.
    link : Link
        The linking constants, the anchors and the rescaled items.
    """

    conversion: pd.DataFrame
    link: Link

    def to_string(self, digits: int = 3) -> str:
        """Return the report of `link` and the conversion table, with `digits` decimals."""
        table = format_table(self.conversion.round(check_int(digits, "digits", maximum=22)), gap=2)
        heading = "Scores on the base form that are equivalent to each score on the new form:"
        return f"{self.link.to_string(digits)}\n\n{heading}\n{table}"

    def plot(self, *args: Any, **options: Any) -> ggplot:
        """Draw the anchors, as the `plot` method of `link` does."""
        return self.link.plot(*args, **options)


@public
def link_forms(
    new: ItemsLike,
    base: ItemsLike,
    *,
    method: str | None = None,
    D: float | None = None,
    anchors: VectorLike = None,
    crit_displacement: float | None = None,
    purify: bool | None = None,
    encoding: str | None = None,
) -> FormLink:
    """Link two calibrations and equate their raw scores, as `pyirtq link` does.

    Parameters
    ----------
    new, base : str, path, table or fit
        Item parameters, as for `read_items`. A fit, or its .rds file, also gives the sampling
        errors of the parameters and the examinees' ability distribution.
    method, D, anchors, crit_displacement, purify : optional
        As in `link`.
    encoding : str, optional
        As in `read_table`.

    Returns
    -------
    FormLink

    Examples
    --------
    >>> from pyirtq import link_forms, shape_df
    >>> base = shape_df({"a": [1, 1.5, 0.8], "b": [-1, 0, 1]}, cats=2, model="2PLM")
    >>> new = shape_df({"a": [2, 3, 1.6], "b": [-1, -0.5, 0]}, cats=2, model="2PLM")
    >>> link_forms(new, base).conversion["true.score"].round(3).tolist()
    [0.0, 1.0, 2.0, 3.0]
    """
    new_items, base_items = (read_fit_or_items(items, encoding) for items in (new, base))
    options = drop_none(method=method, D=D, crit_displacement=crit_displacement, purify=purify)
    if anchors is not None:
        options["anchors"] = parse_str_list(anchors, "anchors")
    linked = link(new_items, base_items, **options)
    conversion = equate_true_score(linked, base_items).rename(
        columns={"equated.score": "true.score"}
    )
    conversion["observed.score"] = equate_observed_score(linked, base_items)["equated.score"]
    return FormLink(conversion=conversion, link=linked)
