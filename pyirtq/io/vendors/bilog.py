"""Output files of BILOG-MG 3."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_choice
from pyirtq.core.result import Result
from pyirtq.core.types import Floats
from pyirtq.io.source import PathLike
from pyirtq.io.vendors.lines import OutputLines
from pyirtq.irt.item_table import make_item_table

_TITLE_LINES = 2
_SUBTESTS_PER_LINE = 20
_PARAMETER_STARTS = {"the slope": 36, "the threshold": 56, "the asymptote": 96}


class BilogItems(Result):
    """Item parameters from a .PAR file.

    `par` has the slope, threshold and asymptote as V5, V7 and V11; `full_df` is the item metadata.
    """

    par: pd.DataFrame
    full_df: pd.DataFrame


class BilogScores(Result):
    """One group's abilities `theta` and standard errors `se` from a .SCO file.

    `full_df` adds each examinee's group, id, item count, and number and percentage correct.
    """

    theta: Floats
    se: Floats
    full_df: pd.DataFrame


@public
def bring_bilog(
    file: PathLike, type: Literal["par", "sco"] = "par"
) -> BilogItems | dict[str, BilogScores]:
    """Read item parameters or abilities that BILOG-MG 3 saved.

    Parameters
    ----------
    file : str or path
        A .PAR file, or a .SCO file of one subtest.
    type : {"par", "sco"}
        The kind of file: item parameters or scores.

    Returns
    -------
    BilogItems or dict of BilogScores
        For "par": `par` (slope, threshold and asymptote as V5, V7 and V11) and the item
        metadata `full_df`. For "sco", by group number: `theta`, `se` and `full_df`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from pyirtq import bring_bilog
    >>> file = pathlib.Path(tempfile.mkdtemp(), "exam.SCO")
    >>> _ = file.write_text('''TITLE
    ...
    ...   1  S01
    ...   1.00 TEST0001   20   14     70.00    0.850000    0.500000''')
    >>> bring_bilog(file, "sco")["1"].full_df
      group   id  nitem  ncorrect     p  theta   se
    0     1  S01     20        14  70.0   0.85  0.5
    """
    if check_choice(type, "type", ("par", "sco")) == "par":
        return _parse_items(OutputLines.read(file, "BILOG-MG .PAR"))
    return _parse_scores(OutputLines.read(file, "BILOG-MG .SCO"))


def _parse_items(lines: OutputLines) -> BilogItems:
    lines.check_length(_TITLE_LINES + 1, "the numbers of subtests and items")
    sizes = lines[_TITLE_LINES : _TITLE_LINES + 1]
    n_subtests = int(sizes.read_integers(0, 4, "the number of subtests", minimum=1)[0])
    n_items = int(sizes.read_integers(4, 4, "the number of items", minimum=1)[0])
    items = lines[_TITLE_LINES + 1 + -(-n_subtests // _SUBTESTS_PER_LINE) :].drop_blank()
    if len(items) < n_items:
        lines.raise_error(-1, f"the file ends here, after {len(items)} of {n_items} items")

    values = np.column_stack(
        [
            items.read_floats(start, 10, field_name)
            for field_name, start in _PARAMETER_STARTS.items()
        ]
    )
    ids = [name.strip() for name in items.read_strings(0, 8)]
    return BilogItems(
        par=pd.DataFrame(values, columns=["V5", "V7", "V11"]),
        full_df=make_item_table(ids, np.full(len(ids), 2), ["DRM"] * len(ids), values),
    )


def _parse_scores(lines: OutputLines) -> dict[str, BilogScores]:
    examinees, scores = lines.split_pairs(_TITLE_LINES)
    numbers, group_codes = np.unique(
        examinees.read_integers(0, 3, "the group number"), return_inverse=True
    )
    names = [str(number) for number in numbers]
    columns: dict[str, Any] = {
        "group": pd.Categorical.from_codes(group_codes, pd.Index(names)),
        "id": pd.array([text[5:35].rstrip() for text in examinees.texts], dtype=str),
        "nitem": scores.read_integers(15, 5, "the number of items tried"),
        "ncorrect": scores.read_integers(20, 5, "the number correct"),
        "p": scores.read_floats(25, 10, "the percentage correct"),
        "theta": scores.read_floats(35, 12, "the ability"),
        "se": scores.read_floats(47, 12, "the standard error"),
    }
    groups = {}
    for index, name in enumerate(names):
        group_columns = {label: values[group_codes == index] for label, values in columns.items()}
        groups[name] = BilogScores(
            theta=group_columns["theta"],
            se=group_columns["se"],
            full_df=pd.DataFrame(group_columns),
        )
    return groups
