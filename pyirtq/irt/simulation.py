"""Simulated responses, drawn from R's random numbers in R's order."""

from itertools import product
from typing import Any

import numpy as np

from pyirtq.core.calls import public
from pyirtq.core.checks import check_choice, check_float, recycle_values, to_str_list
from pyirtq.core.types import Array, Floats, Ints, TableLike, VectorLike
from pyirtq.irt.bank import MAX_BLOCK_ELEMENTS, ItemBank
from pyirtq.irt.item_table import check_parameters, make_item_bank, parse_category_counts
from pyirtq.irt.metadata import make_parameter_matrix
from pyirtq.irt.models import THREE_PL, list_model_names
from pyirtq.irt.parse import check_result_size, parse_item_bank, parse_theta
from pyirtq.numerics.blocks import map_blocks, split_rows
from pyirtq.rcompat.stream import STREAM, Stream


@public
def simdat(
    x: TableLike = None,
    theta: VectorLike = None,
    a_drm: VectorLike = None,
    b_drm: VectorLike = None,
    g_drm: VectorLike = None,
    a_prm: VectorLike = None,
    d_prm: Any = None,
    cats: VectorLike = None,
    pr_model: VectorLike = None,
    D: float = 1,
) -> Floats:
    """Simulate item scores. With the same `set_seed`, they equal R's.

    Parameters
    ----------
    x : table, optional
        Item metadata, as from `shape_df`. Without it, the items are described by the arguments
        from `a_drm` to `pr_model`.
    theta : vector
        One ability per examinee. Required.
    a_drm, b_drm, g_drm : vector, optional
        Slopes, difficulties and guessing values of the dichotomous items. NA guessing is 0.
    a_prm : vector, optional
        Slopes of the polytomous items.
    d_prm : list of vectors, optional
        Each polytomous item's thresholds.
    cats : vector, optional
        The number of categories of every item, in the test's order.
    pr_model : str or vector, optional
        "GRM" or "GPCM", for all polytomous items or for each.
    D : float
        The scaling constant; 1.702 approximates the normal ogive.

    Returns
    -------
    numpy.ndarray
        Examinees × items. The scores are floats, as in R, so that elements can be set to NaN.

    Examples
    --------
    >>> from pyirtq import set_seed, shape_df, simdat
    >>> items = shape_df(cats=[2, 2, 4], model=["2PLM", "3PLM", "GPCM"], default_par=True)
    >>> set_seed(1)
    >>> simdat(items, theta=[-1, 2])
    array([[1., 0., 0.],
           [1., 0., 3.]])
    """
    if x is not None:
        bank = parse_item_bank(x, D)
    else:
        counts = parse_category_counts(cats, "cats")
        dichotomous = ((a_drm, "a_drm"), (b_drm, "b_drm"), (g_drm, "g_drm"))
        values = make_parameter_matrix(counts, dichotomous, ((a_prm, "a_prm"), (d_prm, "d_prm")))
        bank = _make_numbered_bank(counts, values, pr_model, check_float(D, "D", above=0))
    abilities = parse_theta(theta)
    check_result_size(len(abilities) * len(bank), "theta")
    return simulate_scores(bank, abilities, np.float64)


def simulate_scores(bank: ItemBank, theta: Floats, dtype: type[np.number[Any]] = np.int16) -> Array:
    """Return (N, J) scores at `theta`, using N of R's uniform numbers per item in R's order."""
    scores = np.empty((len(bank), len(theta)), dtype=dtype)
    # R draws for the dichotomous items first.
    order = np.argsort(bank.cats > 2, kind="stable")
    # More than one block of persons means one item at a time, which preserves the order.
    blocks = list(
        product(
            split_rows(scores.shape, MAX_BLOCK_ELEMENTS),
            split_rows((len(theta), 1), MAX_BLOCK_ELEMENTS),
        )
    )
    pending = iter(blocks)

    def simulate_next_block(stream: Stream) -> None:
        # While one thread draws for the next block, the others compute scores.
        with stream.acquire_lock():
            items, persons = next(pending)
            uniforms = stream.draw_uniforms(len(order[items]) * len(theta[persons]))
        block_bank = bank.take(order[items])
        uniforms = uniforms.reshape(len(block_bank), -1)
        for group in block_bank.groups:
            group_uniforms = uniforms if len(block_bank.groups) == 1 else uniforms[group.items]
            z = group.compute_logits(theta[persons])
            block = group.model.draw_scores(z, group.guessing, group_uniforms)
            scores[order[items][group.items], persons] = block

    with STREAM.acquire_lock() as stream:
        map_blocks(simulate_next_block, [stream] * len(blocks))
    return scores.T


def _make_numbered_bank(cats: Ints, values: Floats, pr_model: VectorLike, D: float) -> ItemBank:
    """Return a bank of 3PLM and `pr_model` items, whose ids are their one-based indices."""
    models = np.full(len(cats), THREE_PL.name, dtype=object)
    if polytomous_count := int(np.count_nonzero(cats > 2)):
        choices = list_model_names(dichotomous=False)
        names = [check_choice(n, "pr_model", choices) for n in to_str_list(pr_model, "pr_model")]
        models[cats > 2] = recycle_values(
            np.array(names), "pr_model", polytomous_count, "polytomous item"
        )
    ids = np.arange(1, len(cats) + 1).astype(object)
    bank = make_item_bank(ids, models, cats, values, D, "cats")
    check_parameters(bank, values, "a_drm ... d_prm")
    return bank
