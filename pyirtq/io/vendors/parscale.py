"""Output files of PARSCALE 4."""

from typing import Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_choice, make_numbered_names
from pyirtq.core.errors import InputError
from pyirtq.core.result import Result
from pyirtq.core.types import Array, Floats, Ints
from pyirtq.io.source import PathLike
from pyirtq.io.vendors.lines import OutputLines
from pyirtq.irt.item_table import make_item_table

_TITLE_LINES = 2
_FIRST_PARTIAL_CREDIT_CODE = 5
_MISSING_SCORE = 999
_ITEM_VALUES = ("slope", "slope.se", "location", "loc.se", "asymptote", "asymp.se")


class ParscaleItems(Result):
    """Item parameters from a .PAR file.

    `id`, `factor` (the number of factors), `cats` and `model` have one element per item.
    `par_parscale` has the values as in the file, `par` the slopes and thresholds, and `full_df` the
    item metadata.
    """

    id: Array
    factor: Ints
    cats: Ints
    model: Array
    par_parscale: pd.DataFrame
    par: pd.DataFrame
    full_df: pd.DataFrame


@public
def bring_parscale(
    file: PathLike, type: Literal["par", "sco"] = "par"
) -> ParscaleItems | pd.DataFrame:
    """Read item parameters or abilities that PARSCALE 4 saved.

    Parameters
    ----------
    file : str or path
        A .PAR or .SCO file. Of several subtests or groups in a .PAR file, the first is read.
    type : {"par", "sco"}
        The kind of file: item parameters or scores.

    Returns
    -------
    ParscaleItems or pandas.DataFrame
        For "par": `id`, `factor`, `cats`, `model`, the unconverted values `par_parscale`, the
        parameters `par` (each threshold is location − category value) and the item metadata
        `full_df`. For "sco": a table of id, theta and se, with NA for PARSCALE's 999.
        Ids keep their padding, as in R.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from pyirtq import bring_parscale
    >>> file = pathlib.Path(tempfile.mkdtemp(), "exam.PAR")
    >>> _ = file.write_text('''TITLE
    ...
    ... SCALE1      1    1    3    0    1
    ...     1
    ... GROUP 01
    ... BLOCK1      30001   1.20000   0.05000   0.50000   0.04000   0.00000   0.00000
    ...    1.00000  -1.00000   0.00000
    ...    0.03000   0.03000   0.00000''')
    >>> bring_parscale(file).full_df
         id  cats model  par.1  par.2  par.3
    0  0001     3   GRM    1.2   -0.5    1.5
    """
    if check_choice(type, "type", ("par", "sco")) == "par":
        return _parse_items(OutputLines.read(file, "PARSCALE .PAR"))
    return _parse_scores(OutputLines.read(file, "PARSCALE .SCO"))


def _parse_scores(lines: OutputLines) -> pd.DataFrame:
    examinees, scores = lines.split_pairs(0)
    values = np.array(
        [scores.read_floats(53, 12, "the ability"), scores.read_floats(65, 12, "its SE")]
    )
    theta, se = np.where(values == _MISSING_SCORE, np.nan, values)
    return pd.DataFrame({"id": examinees.read_strings(0, 21), "theta": theta, "se": se})


def _parse_items(lines: OutputLines) -> ParscaleItems:
    lines.check_length(_TITLE_LINES + 1, "the numbers of blocks and items")
    body = lines[_TITLE_LINES:].drop_blank()
    n_blocks = int(body[:1].read_integers(8, 5, "the number of blocks", minimum=1)[0])
    code = int(body[:1].read_integers(18, 5, "the model code", minimum=1)[0])
    is_graded = code < _FIRST_PARTIAL_CREDIT_CODE

    sizes, group_row = _parse_block_sizes(body, n_blocks)
    block = np.repeat(np.arange(n_blocks), sizes)
    # Each block has a line per item, then a line of category values and one of their SEs.
    item_rows = group_row + 1 + np.arange(len(block)) + 2 * block
    items = body.take(item_rows.tolist())
    cats = items.read_integers(8, 5, "the number of categories", minimum=2)
    if code % 2 == 0 and cats.max() > 2:
        raise InputError(
            t"{lines.path}, line {body.line_numbers[0]}: the model code is {code}. Polytomous "
            t"items can be read only for the codes 1, 3, 5 and 7."
        )
    item_values = {
        name: items.read_floats(17 + 10 * index, 10, name)
        for index, name in enumerate(_ITEM_VALUES)
    }

    last_indices = np.cumsum(sizes) - 1
    if (mismatch_mask := cats != cats[last_indices][block]).any():
        items.raise_error(
            int(mismatch_mask.argmax()), "the items of a block differ in their categories"
        )
    categories = _parse_category_values(
        body, item_rows[last_indices] + 1, cats[last_indices], is_graded
    )[:, block]
    return _build_result(items, cats, item_values, categories, is_graded)


def _parse_block_sizes(body: OutputLines, n_blocks: int) -> tuple[list[int], int]:
    """Return the item count of each block, and the index of the line after these counts."""
    sizes: list[int] = []
    row = 1
    while len(sizes) < n_blocks:
        body.check_length(row + 1, f"the sizes of all {n_blocks} blocks")
        fields = body.texts[row].split()
        is_valid = all(field.isdecimal() and len(field) < 6 and int(field) for field in fields)
        if not is_valid or len(sizes) + len(fields) > n_blocks:
            body.raise_error(row, f"the sizes of {n_blocks} blocks are expected")
        sizes += map(int, fields)
        row += 1
    body.check_length(row + 1 + sum(sizes) + 2 * n_blocks, f"all {sum(sizes)} items are complete")
    return sizes, row


def _parse_category_values(body: OutputLines, rows: Ints, cats: Ints, is_graded: bool) -> Floats:
    """Return the (2, blocks, max cats − 1) values and SEs; NaN for dichotomous blocks."""
    values_by_count = {}
    for count in np.unique(cats).tolist():
        block_rows = rows[cats == count]
        lines = body.take([*block_rows.tolist(), *(block_rows + 1).tolist()])
        columns = [lines.read_floats(10 * index, 10, "a category value") for index in range(count)]
        values_by_count[count] = np.column_stack(columns).reshape(2, len(block_rows), count)
    values = np.full((2, len(rows), cats.max() - 1 if cats.max() > 2 else 0), np.nan)
    for count in values_by_count.keys() - {2}:
        # One of the K values is a placeholder: the last if graded, else the first.
        values[:, cats == count, : count - 1] = (
            values_by_count[count][..., :-1] if is_graded else values_by_count[count][..., 1:]
        )
    return values


def _build_result(
    items: OutputLines,
    cats: Ints,
    item_values: dict[str, Floats],
    categories: Floats,
    is_graded: bool,
) -> ParscaleItems:
    ids = np.array(items.read_strings(13, 4), dtype=object)
    models = np.where(cats == 2, "DRM", "GRM" if is_graded else "GPCM").astype(object)
    names = make_numbered_names("thresh" if is_graded else "step", categories.shape[2])
    category_columns = {
        name + suffix: categories[statistic_index, :, index]
        for index, name in enumerate(names)
        for statistic_index, suffix in enumerate(("", ".se"))
    }

    values = np.full((len(cats), max(3, int(cats.max()))), np.nan)
    values[:, 0] = item_values["slope"]
    values[:, 1 : 1 + len(names)] = item_values["location"][:, None] - categories[0]
    values[cats == 2, 1:3] = np.column_stack([item_values["location"], item_values["asymptote"]])[
        cats == 2
    ]
    return ParscaleItems(
        id=ids,
        factor=np.ones_like(cats),
        cats=cats,
        model=models,
        par_parscale=pd.DataFrame(
            {
                "block.name": items.read_strings(0, 8),
                "cat": cats,
                "item": ids,
                **item_values,
                **category_columns,
            }
        ),
        par=pd.DataFrame(values, columns=make_numbered_names("par.", values.shape[1])),
        full_df=make_item_table(ids, cats, models, values),
    )
