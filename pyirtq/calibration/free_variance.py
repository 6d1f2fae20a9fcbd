"""The identification and the nodes of a model whose variance replaces a common slope.

Shapes: G groups, J items, Q nodes.
"""

import math
from dataclasses import replace

import numpy as np

from pyirtq.calibration import diagnostics
from pyirtq.calibration.em_map import EmMap, EmState
from pyirtq.calibration.population import GroupEstimator
from pyirtq.calibration.sample import SampleTotals
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.messages import format_values
from pyirtq.core.types import Floats
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.quadrature import make_normal_quadrature

_MIN_RANGE, _NEW_RANGE, _WARNING_RANGE = 5, 7, 3.2
"""The distance from each group's mean to the outermost nodes, in that group's SDs."""
_MAX_SPACING = 0.25
_MIN_RESOLVED_SD = 0.1
_MAX_NODE_COUNT = 401


def check_variance_is_identified(em_map: EmMap, bank: ItemBank, totals: SampleTotals) -> None:
    """Raise `InputError` unless fixed slopes and the responses determine the variances."""
    items, groups = em_map.items, em_map.groups
    is_constant = diagnostics.count_used_categories(bank, totals.usage) == 1
    if (items.free_mask[:, 0] | is_constant).all():
        raise InputError(
            t"The model is not identified: with `estimate_variance`, fixed slopes must set the "
            t"unit of the scale, and every item whose scores vary has a free slope "
            t"({format_values(dict.fromkeys(bank.models[~is_constant]))}). Use the model '1PLM' "
            t"or 'GPCM', or omit `estimate_variance`."
        )
    if em_map.fixed_rows.any():
        return
    respondent_count = (
        totals.weighted_row_count * totals.respondent_sizes.sum() / totals.sizes.sum()
    )
    parameter_count = items.free_count + int(groups.free_moments.sum())
    if totals.usage.sum() <= round(respondent_count) or diagnostics.has_too_few_patterns(
        bank, parameter_count, len(totals.sizes)
    ):
        raise InputError(
            t"The model is not identified: each examinee answered too few items to determine "
            t"{parameter_count} parameters, including the variance of ability. Add items, or "
            t"omit `estimate_variance`."
        )


def adapt_nodes(groups: GroupEstimator, state: EmState) -> tuple[GroupEstimator, EmState] | None:
    """Return both arguments on nodes that suit the estimated distributions, or None if they do."""
    moments, nodes = groups.compute_moments(state.distributions.weights), groups.nodes
    moments[:, 1] = np.maximum(moments[:, 1], _MIN_RESOLVED_SD)
    means, sds = moments.T
    is_adequate = _compute_range(nodes, moments) >= _MIN_RANGE and nodes[1] - nodes[0] <= sds.min()
    if is_adequate or len(nodes) == _MAX_NODE_COUNT:
        return None
    spacing = min(_MAX_SPACING, sds.min() / 2)
    limit = spacing * math.ceil((abs(means) + _NEW_RANGE * sds).max() / spacing)
    nodes = np.linspace(-limit, limit, min(2 * round(limit / spacing) + 1, _MAX_NODE_COUNT))
    population = groups.population
    start = make_normal_quadrature(nodes, population.mean, math.sqrt(population.variance))
    groups = replace(groups, population=replace(population, start=start))
    return groups, EmState(state.values, groups.discretize_normals(moments, groups.make_start()))


def warn_if_nodes_truncate(nodes: Floats, moments: Floats) -> None:
    """Warn if `nodes` cut off a distribution with the (G, 2) means and SDs `moments`."""
    if (covered_range := _compute_range(nodes, moments)) < _WARNING_RANGE:
        warn(
            t"The nodes end {covered_range:.1f} SDs from the mean of ability, so the estimated "
            t"variance is too low. Widen `Quadrature` or `weights`, or omit both.",
            DataWarning,
        )


def _compute_range(nodes: Floats, moments: Floats) -> float:
    """Return the smallest distance from a mean to an end of `nodes`, in SDs."""
    means, sds = moments.T
    return float((np.minimum(means - nodes.min(), nodes.max() - means) / sds).min())
