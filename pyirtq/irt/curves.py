"""Category probabilities, expected scores and information at given abilities."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import (
    check_bool,
    check_choice,
    check_float,
    check_float_array,
    make_numbered_names,
    make_unique,
    recycle_values,
    unwrap_scalar,
)
from pyirtq.core.errors import InputError
from pyirtq.core.result import Result, r_key
from pyirtq.core.tables import make_numbered_index, to_float_matrix
from pyirtq.core.types import Floats, FloatSeries, TableLike, VectorLike
from pyirtq.irt.bank import MAX_BLOCK_ELEMENTS, ItemBank
from pyirtq.irt.item_table import MAX_CATEGORIES, parse_category_counts
from pyirtq.irt.lord_wingersky import compute_score_distribution, convolve_items
from pyirtq.irt.models import MODELS, compute_success_probability, list_model_names
from pyirtq.irt.parse import Fitted, check_result_size, parse_item_bank, parse_theta
from pyirtq.numerics.blocks import map_blocks, split_rows


class Traceline(Result, r_class="traceline"):
    """The result of `traceline`.

    Attributes
    ----------
    prob_cats : dict of pandas.DataFrame
        By item id, the category probabilities: abilities × categories. R's `prob.cats`.
    icc : pandas.DataFrame
        The expected item scores: abilities × items.
    tcc, theta : numpy.ndarray or float
        The expected summed scores and the abilities. With one ability they are scalars.
    """

    matrices_in_r = ("prob.cats", "icc")

    prob_cats: dict[str, pd.DataFrame] = r_key("prob.cats")
    icc: pd.DataFrame
    tcc: Floats | float
    theta: Floats | float

    @classmethod
    def from_r(cls, components: Mapping[str, Any]) -> Self:
        """Convert R's `components`, where one ability gives a polytomous item a vector."""
        by_item = {
            item: prob.to_frame().T if isinstance(prob, pd.Series) else prob
            for item, prob in components["prob.cats"].items()
        }
        return super().from_r({**components, "prob.cats": by_item})


class Information(Result, r_class="info"):
    """The result of `info`.

    Attributes
    ----------
    iif : pandas.DataFrame
        The item information: items × abilities.
    tif : numpy.ndarray, float or None
        The test information, if requested.
    theta : numpy.ndarray or float
        The abilities. With one ability, `theta` and `tif` are scalars.
    """

    matrices_in_r = ("iif",)

    iif: pd.DataFrame
    tif: Floats | float | None
    theta: Floats | float


@public
def drm(
    theta: VectorLike, a: VectorLike, b: VectorLike, g: VectorLike = None, D: float = 1
) -> Floats:
    """Compute the probability of a correct response under the 1PL, 2PL or 3PL model.

    Parameters
    ----------
    theta : vector
        Abilities.
    a, b : vector
        Slopes and difficulties. A single slope applies to all items.
    g : vector, optional
        Guessing values, or one for all. NA is 0.
    D : float
        The scaling constant.

    Returns
    -------
    numpy.ndarray
        Abilities × items.

    Examples
    --------
    >>> from pyirtq import drm
    >>> drm(theta=[0, 1], a=[1, 2], b=[0, 1], g=0.2).round(3)
    array([[0.6  , 0.295],
           [0.785, 0.6  ]])
    """
    difficulty = check_float_array(b, "b")[:, None]
    item_count = len(difficulty)
    abilities = _parse_abilities(theta, item_count)
    scale = check_float(D, "D", above=0)
    slope = scale * recycle_values(check_float_array(a, "a"), "a", item_count)[:, None]
    guessing = check_float_array(0 if g is None else g, "g", allow_na=True, minimum=0, below=1)
    guessing = recycle_values(np.fmax(guessing, 0), "g", item_count)[:, None]
    prob = np.empty((item_count, len(abilities)))

    def fill_block(nodes: slice) -> None:
        z = abilities[nodes] - difficulty
        z *= slope
        prob[:, nodes] = compute_success_probability(z, guessing, out=z)

    map_blocks(fill_block, split_rows(prob.T.shape))
    return prob.T


@public
def prm(
    theta: VectorLike,
    a: float,
    d: VectorLike,
    D: float = 1,
    pr_model: Literal["GRM", "GPCM"] = "GRM",
) -> Floats:
    """Compute the category probabilities of one polytomous item.

    Parameters
    ----------
    theta : vector
        Abilities.
    a : float
        The slope.
    d : vector
        The thresholds, one fewer than there are categories. Those of a GRM item must increase.
    D : float
        The scaling constant.
    pr_model : {"GRM", "GPCM"}
        The graded response or the generalised partial credit model.

    Returns
    -------
    numpy.ndarray
        Abilities × categories.

    Examples
    --------
    >>> from pyirtq import prm
    >>> prm(theta=0, a=1, d=[-1, 0, 1], pr_model="GPCM").round(3)
    array([[0.134, 0.366, 0.366, 0.134]])
    """
    model = MODELS[check_choice(pr_model, "pr_model", list_model_names(dichotomous=False))]
    slope = check_float(D, "D", above=0) * check_float(a, "a")
    thresholds = check_float_array(d, "d")
    if len(thresholds) >= MAX_CATEGORIES:
        raise InputError(t"`d` has {len(thresholds)} values; give fewer than {MAX_CATEGORIES}.")
    if model.has_ordered_thresholds and (slope * np.diff(thresholds) < 0).any():
        raise InputError(
            t"`d` is out of order, which gives negative probabilities: {model.name} thresholds "
            t"must increase (or decrease, if `a` is negative). Sort them, or pass pr_model='GPCM'."
        )
    abilities = _parse_abilities(theta, len(thresholds))
    prob = np.empty((len(thresholds) + 1, len(abilities)))

    def fill_block(nodes: slice) -> None:
        z = abilities[nodes] - thresholds[:, None]
        z *= slope
        prob[:, nodes] = model.compute_probabilities(z[:, None], np.zeros(1))[:, 0]

    map_blocks(fill_block, split_rows(prob.T.shape, MAX_BLOCK_ELEMENTS))
    return prob.T


@public
def traceline(x: TableLike | Fitted, theta: VectorLike, D: float = 1) -> Traceline:
    """Compute category probabilities, and item and test characteristic curves.

    Parameters
    ----------
    x : table or fit
        Item metadata, or the result of `est_irt` or `est_item`, which supplies `D`.
    theta : vector
        Abilities.
    D : float
        The scaling constant.

    Returns
    -------
    Traceline
        `prob.cats` (by item id, abilities × categories), `icc` (abilities × items), `tcc` and
        `theta`. Its `plot` draws them.

    Examples
    --------
    >>> from pyirtq import shape_df, traceline
    >>> items = shape_df(cats=[2, 3], model=["3PLM", "GPCM"], default_par=True)
    >>> traceline(items, theta=[-1, 0, 1]).tcc.round(3)
    array([0.84, 1.6 , 2.36])
    """
    bank, abilities = _parse_bank_and_abilities(x, theta, D)
    prob, expected = bank.compute_traces(abilities)
    rows = pd.RangeIndex(len(abilities))
    scores = pd.Index(make_numbered_names("resp.", int(bank.cats.max()), start=0))
    columns = {n: scores[:n] for n in set(bank.cats.tolist())}
    by_item = (
        pd.DataFrame(item.T, index=rows, columns=columns[len(item)], copy=False)
        for item in bank.categories.split(prob)
    )
    return Traceline(
        prob_cats=dict(zip(make_unique(bank.ids.tolist()), by_item, strict=True)),
        icc=pd.DataFrame(expected.T, index=rows, columns=bank.ids, copy=False),
        tcc=unwrap_scalar(expected.sum(axis=0)),
        theta=unwrap_scalar(abilities),
    )


@public
def info(x: TableLike | Fitted, theta: VectorLike, D: float = 1, tif: bool = True) -> Information:
    """Compute the Fisher information about the ability, by item and for the test.

    Parameters
    ----------
    x : table or fit
        Item metadata, or the result of `est_irt` or `est_item`, which supplies `D`.
    theta : vector
        Abilities.
    D : float
        The scaling constant.
    tif : bool
        Whether to compute the test information.

    Returns
    -------
    Information
        `iif` (items × abilities), `tif` and `theta`. Its `plot` draws them.

    Examples
    --------
    >>> from pyirtq import info, shape_df
    >>> items = shape_df(cats=2, model=["2PLM", "3PLM"], default_par=True)
    >>> info(items, theta=[0, 1]).iif.round(3)
        theta.1  theta.2
    V1    0.250    0.197
    V2    0.167    0.147
    """
    bank, abilities = _parse_bank_and_abilities(x, theta, D)
    by_item = bank.compute_information(abilities)
    columns = make_numbered_index("theta.", len(abilities))
    return Information(
        iif=pd.DataFrame(by_item, index=bank.ids, columns=columns, copy=False),
        tif=unwrap_scalar(by_item.sum(axis=0)) if check_bool(tif, "tif") else None,
        theta=unwrap_scalar(abilities),
    )


@public
def lwrc(
    x: TableLike | Fitted = None,
    theta: VectorLike = None,
    prob: TableLike = None,
    cats: VectorLike = None,
    D: float = 1,
) -> pd.DataFrame | FloatSeries:
    """Compute the distribution of the summed score by Lord and Wingersky's recursion.

    Parameters
    ----------
    x : table or fit, optional
        Item metadata. Give either `x` and `theta`, or `prob` and `cats`.
    theta : vector, optional
        Abilities.
    prob : table, optional
        Items × categories: probabilities at one ability. Columns beyond `cats` are ignored.
    cats : vector, optional
        The number of categories of each row of `prob`.
    D : float
        The scaling constant.

    Returns
    -------
    pandas.DataFrame or pandas.Series
        Scores × abilities, or from `prob` one probability per score.

    Examples
    --------
    >>> from pyirtq import lwrc
    >>> lwrc(prob=[[0.5, 0.5], [0.2, 0.8]], cats=[2, 2])
    score.0    0.1
    score.1    0.5
    score.2    0.4
    dtype: float64
    """
    if x is None:
        total = convolve_items(_parse_probability_rows(prob, cats))
        return pd.Series(total, index=make_numbered_names("score.", len(total), start=0))
    bank, abilities = _parse_bank_and_abilities(x, theta, D)
    return pd.DataFrame(
        compute_score_distribution(bank, abilities),
        index=make_numbered_names("score.", bank.max_score + 1, start=0),
        columns=make_numbered_index("theta.", len(abilities)),
        copy=False,
    )


def _parse_probability_rows(prob: TableLike, cats: VectorLike) -> list[Floats]:
    """Return the first `cats` values of each row of `prob`."""
    if prob is None:
        raise InputError(t"Give either `x` and `theta`, or `prob` and `cats`.")
    rows, counts = to_float_matrix(prob, "prob", allow_na=True), parse_category_counts(cats, "cats")
    if len(rows) != len(counts) or rows.shape[1] < counts.max():
        raise InputError(
            t"`prob` has {len(rows)} rows and {rows.shape[1]} columns, but `cats` describes "
            t"{len(counts)} items with up to {counts.max()} categories; give a row per item."
        )
    invalid = (np.arange(rows.shape[1]) < counts[:, None]) & ~((rows >= 0) & (rows <= 1))
    if invalid.any():
        item, score = np.argwhere(invalid)[0]
        raise InputError(
            t"`prob` has {rows[item, score]:g} for score {score} of item {item + 1}; "
            t"give a probability from 0 to 1, or correct `cats`."
        )
    return [row[:count] for row, count in zip(rows, counts, strict=True)]


def _parse_bank_and_abilities(x: TableLike, theta: VectorLike, D: float) -> tuple[ItemBank, Floats]:
    bank = parse_item_bank(x, D)
    return bank, _parse_abilities(theta, int(bank.cats.sum()))


def _parse_abilities(theta: VectorLike, elements_per_ability: int) -> Floats:
    abilities = parse_theta(theta)
    check_result_size(len(abilities) * elements_per_ability, "theta")
    return abilities
