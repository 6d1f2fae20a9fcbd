"""Output files of flexMIRT."""

from typing import Literal

from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, check_choice, check_int
from pyirtq.core.errors import InputError
from pyirtq.io.source import PathLike
from pyirtq.io.vendors.flexmirt_items import FlexmirtItems, read_groups
from pyirtq.io.vendors.flexmirt_scores import FlexmirtScores, read_scores
from pyirtq.io.vendors.lines import OutputLines


@public
def bring_flexmirt(
    file: PathLike,
    type: Literal["par", "sco"] = "par",
    rePar: bool = True,
    rePar_gpc: bool = True,
    n_factor: int = 1,
) -> dict[str, FlexmirtItems] | dict[str, FlexmirtScores]:
    """Read item parameters or abilities that flexMIRT saved.

    Parameters
    ----------
    file : str or path
        A -prm.txt or -sco.txt file.
    type : {"par", "sco"}
        The kind of file: item parameters or scores.
    rePar : bool
        Turn the intercepts of 3PL and graded items into difficulties, and the logit of
        guessing into a probability.
    rePar_gpc : bool
        Turn the nominal-model values of GPCM items into a slope and steps.
    n_factor : int
        The number of factors in a -sco.txt file.

    Returns
    -------
    dict
        By group ("Group1", ...). For "par": `id`, `factor`, `cats`, `model`, `par`, the item
        metadata `full_df`, and the group's `mean`, `cov` and `emphist` (None if the file has
        item lines only). For "sco": `theta`, `se` and, if present, `iter` or `imputation`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from pyirtq import bring_flexmirt
    >>> file = pathlib.Path(tempfile.mkdtemp(), "exam-prm.txt")
    >>> _ = file.write_text("1 q1 1 1 2 2 -1.0 2.0\\n0 All 1 1 0 0.0 1.0".replace(" ", "\\t"))
    >>> bring_flexmirt(file)["Group1"].full_df
       id  cats model  par.1  par.2
    0  q1     2  2PLM    2.0    0.5
    """
    is_parameter_file = check_choice(type, "type", ("par", "sco")) == "par"
    conversions = check_bool(rePar, "rePar"), check_bool(rePar_gpc, "rePar_gpc")
    n_factors = check_int(n_factor, "n_factor", minimum=1)

    suffix = "-prm.txt" if is_parameter_file else "-sco.txt"
    lines = OutputLines.read(file, f"flexMIRT {suffix}").drop_blank()
    if not len(lines):
        raise InputError(t"{lines.path} is blank from line 1 on. Save it from flexMIRT again.")
    return read_groups(lines, *conversions) if is_parameter_file else read_scores(lines, n_factors)
