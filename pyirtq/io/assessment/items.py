"""`read_items`: item parameters from a table or a saved calibration."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.errors import InputError
from pyirtq.io.assessment.item_columns import convert_item_table, is_item_id_name, is_model_name
from pyirtq.io.assessment.source import TableSource
from pyirtq.io.source import PathLike, check_input_file, read_text
from pyirtq.io.tables.layout import is_number
from pyirtq.io.tables.reader import is_text_file
from pyirtq.irt.parse import Fitted
lazy from pyirtq.io.r_files import read_r
lazy from pyirtq.io.vendors.flexmirt import bring_flexmirt

type ItemsLike = PathLike | pd.DataFrame | Fitted


@public
def read_items(path: ItemsLike, *, encoding: str | None = None) -> pd.DataFrame:
    """Read item parameters as irtQ's metadata table.

    Parameters
    ----------
    path : str, path, pandas.DataFrame or fit
        A file that `pyirtq calibrate --out` wrote, an `est_irt` result saved in R, a flexMIRT
        -prm.txt file, or a table. Its columns are id, cats, model, par.1, par.2, ... (also
        without `cats` or without a header), or item, a, b, c, or a slope a and intercepts d or
        d1, d2, ... A column D is the scaling constant.
    encoding : str, optional
        As in `read_table`.

    Returns
    -------
    pandas.DataFrame
        The columns id, cats, model, par.1, par.2, ... The scaling constant, if the source states
        one, is `attrs["D"]`.

    Examples
    --------
    >>> import pandas as pd
    >>> from pyirtq import read_items
    >>> table = {"par.2": [0.5], "par.1": 1.2, "Model": "2PLM", "cats": 2, "ID": "q1", "D": 1.702}
    >>> items = read_items(pd.DataFrame(table))
    >>> list(items), items.attrs
    (['id', 'cats', 'model', 'par.1', 'par.2'], {'D': 1.702})
    """
    if isinstance(path, Fitted):
        return convert_item_table(path.get_data_items().assign(D=path.scale_D), "the fit")
    if isinstance(path, pd.DataFrame):
        return convert_item_table(TableSource(path).read_table(), "the DataFrame")
    path = check_input_file(path, "path")
    suffix = path.suffix.lower()
    if path.name.lower().endswith("-prm.txt"):
        return _read_flexmirt_items(path)
    if suffix == ".json":
        try:
            table = pd.DataFrame(json.loads(read_text(path))["par.est"])
        except ValueError, TypeError, KeyError, RecursionError:
            raise InputError(t"{path} is not what `pyirtq calibrate --out` writes.") from None
        return convert_item_table(table, path)
    if suffix == ".rds":
        content = read_r(path)
        if isinstance(content, Fitted):
            return read_items(content)
        if isinstance(content, Mapping):
            raise InputError(t"{path} holds neither one group's calibration nor a table of items.")
    try:
        header = False if is_text_file(path) and _starts_with_item(path, encoding) else None
        table = TableSource(path, header=header, encoding=encoding).read_table(
            is_item_id_name, pad_rows=True, default_sheet="par.est"
        )
        return convert_item_table(table, path)
    except InputError as error:
        if suffix != ".par":
            raise
        raise InputError(
            t"{error.message} If it is another program's file, open it in Python with "
            t"`bring_bilog` or `bring_parscale`, and save the result's `full_df` as a table, with "
            t"the scaling constant as the column D."
        ) from None


def _starts_with_item(path: Path, encoding: str | None) -> bool:
    """Return whether the first line of `path` has a model's name and parameter values."""
    first_line = read_text(path, encoding).strip().partition("\n")[0]
    fields = re.findall(r'[^\s,;"]+', first_line)
    return any(map(is_model_name, fields[:3])) and sum(map(is_number, fields)) > 1


def _read_flexmirt_items(path: Path) -> pd.DataFrame:
    groups = bring_flexmirt(path)
    if len(groups) > 1:
        raise InputError(
            t"{path} has {len(groups)} groups. In Python, open it with `bring_flexmirt`, and save "
            t"one group's `full_df` as a table."
        )
    return convert_item_table(next(iter(groups.values()))["full_df"].assign(D=1), path)
