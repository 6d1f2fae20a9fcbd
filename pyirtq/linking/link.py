"""Linking of two calibrations through their common items."""

from typing import get_args

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import check_bool, check_choice, check_float, check_int
from pyirtq.core.errors import InputError, ResultWarning, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import Bools, TableLike, VectorLike
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import tabulate_bank
from pyirtq.irt.parse import (
    ABILITY_MOMENTS,
    Fitted,
    get_ability_moments,
    parse_item_bank,
    parse_weights,
)
from pyirtq.irt.quadrature import Quadrature, make_normal_quadrature
from pyirtq.linking.anchors import (
    DEFAULT_MIN_ANCHORS,
    MAX_THRESHOLD_SE,
    attach_covariance,
    check_anchors,
    find_imprecise_anchors,
    match_anchors,
)
from pyirtq.linking.purification import LinkStep, purify_anchors
from pyirtq.linking.result import Link
from pyirtq.linking.standard_errors import compute_link_errors
from pyirtq.linking.transformation import Criterion, Method

_DEFAULT_GRID = make_normal_quadrature(np.linspace(-4, 4, 81), mean=0, sd=1)
_MIN_ANCHORS_FOR_CORRELATION = 5
_MIN_CORRELATION = 0.7
_UNIDENTIFIED_SE = 1000.0
"""A threshold with a larger standard error has no finite estimate."""


@public
def link(
    new: TableLike | Fitted,
    base: TableLike | Fitted,
    method: Method = "stocking-lord",
    D: float = 1,
    *,
    anchors: VectorLike = None,
    weights: TableLike = None,
    crit_displacement: float = 0.3,
    purify: bool = False,
    min_anchors: int = DEFAULT_MIN_ANCHORS,
) -> Link:
    """Put the items of `new` on the scale of `base`, through the items that both have.

    Parameters
    ----------
    new, base : table or fit
        Item metadata of any models, or results of `est_irt` or `est_item`, whose covariances
        add the sampling of examinees to the standard errors.
    method : {"stocking-lord", "haebara", "mean-mean", "mean-sigma"}
        Match the anchors' test characteristic curves; all their category curves; their mean
        slope and mean difficulty; or the mean and SD of their difficulties. Every threshold of
        a polytomous item counts as a difficulty.
    D : float, default 1
        The scaling constant of both; by default the one that they hold.
    anchors : vector of text, optional
        The ids to link through. By default all that occur in both.
    weights : table, optional
        Nodes on the base scale, and their weights, at which curves are compared; see
        `gen_weight`. By default 81 nodes from −4 to 4, weighted by the standard normal density.
    crit_displacement : float, default 0.3
        An anchor whose displacement exceeds this in absolute value is flagged.
    purify : bool, default False
        Remove the most displaced of the flagged anchors and link again, until none is left. With
        fits, an anchor is removed only if its displacement is also significant at the 1% level,
        or if one of its thresholds has a standard error above 1.
    min_anchors : int, default 3
        The minimum number of anchors, also after `purify`.

    Returns
    -------
    Link
        `A` and `B`, with θ_base = A θ_new + B, and their standard errors `se_A` and `se_B`; the
        `rescaled` items; and a table of the `anchors`, which `plot` draws.

    Examples
    --------
    >>> from pyirtq import link, shape_df
    >>> base = shape_df({"a": [1, 1.5, 0.8], "b": [-1, 0, 1]}, cats=2, model="2PLM")
    >>> new = shape_df({"a": [2, 3, 1.6], "b": [-1, -0.5, 0]}, cats=2, model="2PLM")
    >>> linked = link(new, base)
    >>> round(linked.A, 6), round(linked.B, 6)
    (2.0, 1.0)
    """
    criterion = Criterion(check_choice(method, "method", get_args(Method)), _parse_grid(weights))
    limit = check_float(crit_displacement, "crit_displacement", minimum=0)
    min_count = check_int(min_anchors, "min_anchors", minimum=1)
    new_bank, base_bank = parse_forms(new, base, D)
    new_anchors, base_anchors = match_anchors(new_bank, base_bank, anchors, min_count)
    estimates = attach_covariance(new_anchors, new), attach_covariance(base_anchors, base)

    purify = check_bool(purify, "purify")
    max_se = MAX_THRESHOLD_SE if purify else _UNIDENTIFIED_SE
    is_imprecise = find_imprecise_anchors(
        new_anchors, new, base, max_se=max_se, min_count=min_count
    )
    is_usable = (new_anchors.a > 0) & (base_anchors.a > 0) & ~is_imprecise
    if purify:
        steps = purify_anchors(criterion, *estimates, is_usable, limit, min_count)
    else:
        check_anchors(
            ~is_usable & ~is_imprecise,
            new_anchors.ids,
            "has a slope of 0 or less",
            t", pass purify=True",
        )
        constants = criterion.estimate_constants(
            new_anchors.take(is_usable), base_anchors.take(is_usable)
        )
        steps = [LinkStep(is_usable, *constants)]
    if is_imprecise.any():
        warn(
            t"Anchor {format_values(new_anchors.ids[is_imprecise])} was removed from the link: its "
            t"difficulty has a standard error above {max_se:g}, as when its scores have (almost) "
            t"zero variance.",
            ResultWarning,
        )
    used_mask, A, B = steps[-1].used_mask, steps[-1].A, steps[-1].B
    _warn_if_unrelated(new_anchors, base_anchors, used_mask, int((~is_imprecise).sum()))
    errors = compute_link_errors(criterion, *estimates, used_mask, (A, B))

    new_mean, new_sd = get_ability_moments(new) or (0, 1)
    mean, sd = A * new_mean + B, A * new_sd
    rescaled = tabulate_bank(new_bank.rescale(A, B), no_guessing=np.nan)
    rescaled.attrs[ABILITY_MOMENTS] = [mean, sd]
    table = _tabulate_anchors(new_anchors.rescale(A, B), base_anchors, criterion.grid, limit)
    return Link(
        A=A,
        B=B,
        method=criterion.method,
        rescaled=rescaled,
        anchors=table.assign(se=errors.displacement, removed=~used_mask),
        weights=criterion.grid.to_frame(),
        crit_displacement=limit,
        D=new_bank.D,
        se_A=float(errors.total[0]),
        se_B=float(errors.total[1]),
        errors=pd.DataFrame(
            {
                "constant": ["A", "B"],
                "estimate": [A, B],
                "se": errors.total,
                "se_sampling": errors.sampling,
                "se_jackknife": errors.jackknife,
            }
        ),
        population=pd.DataFrame({"mean": [mean], "sd": [sd]}),
        steps=_tabulate_steps(steps),
    )


def parse_forms(new: TableLike, base: TableLike, D: float) -> tuple[ItemBank, ItemBank]:
    """Return the banks of `new` and `base`, which must have the same `D`."""
    banks = parse_item_bank(new, D, "new"), parse_item_bank(base, D, "base")
    if banks[0].D != banks[1].D:
        raise InputError(
            t"`new` has D={banks[0].D:g} and `base` has D={banks[1].D:g}, so their slopes can't "
            t"be compared. Pass the fit's `D`, or calibrate both with the same one."
        )
    return banks


def _parse_grid(weights: TableLike) -> Quadrature:
    grid = _DEFAULT_GRID if weights is None else parse_weights(weights)
    if np.ptp(grid.nodes[grid.weights > 0]) == 0:
        raise InputError(
            t"`weights` has all its weight on one node; A and B need two or more nodes."
        )
    return grid


def _warn_if_unrelated(
    new: ItemBank, base: ItemBank, used_mask: Bools, candidate_count: int
) -> None:
    hint = "Check that equal ids mean the same item; default ids such as V1 may not."
    if 2 * used_mask.sum() < candidate_count:
        warn(
            t"`purify` removed {(~used_mask).sum()} of {len(used_mask)} anchors. {hint}",
            ResultWarning,
        )
    elif used_mask.sum() >= _MIN_ANCHORS_FOR_CORRELATION:
        correlation = np.corrcoef(new.mean_thresholds[used_mask], base.mean_thresholds[used_mask])[
            0, 1
        ]
        if correlation < _MIN_CORRELATION:
            warn(
                t"The anchors' difficulties in `new` and `base` correlate only {correlation:.2f}. "
                t"{hint}",
                ResultWarning,
            )


def _tabulate_steps(steps: list[LinkStep]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "n_anchors": [int(step.used_mask.sum()) for step in steps],
            "A": [step.A for step in steps],
            "B": [step.B for step in steps],
            "removed": pd.array([step.removed_id for step in steps], dtype="str"),
            "displacement": [step.displacement for step in steps],
        }
    )


def _tabulate_anchors(
    new: ItemBank, base: ItemBank, grid: Quadrature, limit: float
) -> pd.DataFrame:
    differences = new.compute_expected_scores(grid.nodes) - base.compute_expected_scores(grid.nodes)
    b_new, b_base = new.mean_thresholds, base.mean_thresholds
    return pd.DataFrame(
        {
            "id": new.ids,
            "a_base": base.a,
            "a_new": new.a,
            "b_base": b_base,
            "b_new": b_new,
            "displacement": b_new - b_base,
            "rmsd": np.sqrt(differences**2 @ grid.weights) / (new.cats - 1),
            "flag": abs(b_new - b_base) > limit,
        }
    )
