"""Parsers of the arguments that the IRT functions share."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyirtq.core.calls import is_argument_passed
from pyirtq.core.checks import check_float, check_float_array, check_int
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.result import Result
from pyirtq.core.tables import check_label_order, to_float_matrix
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.item_table import read_ability_columns, read_item_table, to_item_frame
from pyirtq.irt.quadrature import MAX_NODES, Quadrature, make_gauss_hermite, make_normal_quadrature
from pyirtq.responses.blocks import Responses
from pyirtq.responses.codes import ScoreTable, read_scores

MAX_RESULT_ELEMENTS = 10**9
ABILITY_MOMENTS = "ability_moments"
"""The key in an item table's `attrs` of the mean and SD of the group that took the items."""


class Fitted(Result):
    """A calibration of one set of items, which other functions take as `x`."""

    if TYPE_CHECKING:

        @property
        def par_est(self) -> pd.DataFrame: ...
        @property
        def scale_D(self) -> float: ...
        @property
        def data(self) -> Any: ...

    def get_data_items(self) -> pd.DataFrame:
        """Return the estimates of the items that are the columns of `data`."""
        return self.par_est


class Linked(Result):
    """A calibration that was transformed to another scale, which other functions take as `x`."""

    if TYPE_CHECKING:

        @property
        def rescaled(self) -> pd.DataFrame: ...


def parse_item_bank(x: TableLike | Fitted | Linked, D: float, name: str = "x") -> ItemBank:
    """Return the items of `x`: a metadata table, a fit or a link. The `D` of `x` is the default."""
    if isinstance(x, Fitted):
        return read_item_table(
            x.get_data_items(), resolve_scaling_constant(D, x.scale_D, name), name
        )
    if isinstance(x, Linked):
        x = x.rescaled
    elif isinstance(x, Result):
        raise InputError(
            t"`{name}` is a {type(x).__name__}; pass a table of item metadata, such as one "
            t"group's `par.est`, or the result of `est_irt` or `est_item`."
        )
    table = to_item_frame(x, name)
    return read_item_table(table, resolve_scaling_constant(D, table.attrs.get("D"), name), name)


def resolve_scaling_constant(D: float, stored: float | None, name: str) -> float:
    """Return the constant `stored` with the items `name`, else `D`. A passed `D` must equal it."""
    scale = check_float(D, "D", above=0)
    if stored is None or stored == scale:
        return scale
    stored = check_float(stored, f"{name}[D]", above=0)
    if is_argument_passed("D"):
        check_scaling_constant(scale, stored, name)
    return stored


def get_ability_moments(x: object) -> tuple[float, float] | None:
    """Return the mean and SD of the abilities of a fit, a link or a table that stores them."""
    if isinstance(x, Fitted):
        if "weights" not in x:
            return None
        distribution = parse_weights(x["weights"])
        return distribution.mean, distribution.variance**0.5
    table = x.rescaled if isinstance(x, Linked) else x
    if not isinstance(table, pd.DataFrame):
        return None
    if ABILITY_MOMENTS in table.attrs:
        return parse_normal_prior(table.attrs[ABILITY_MOMENTS], f"x.attrs[{ABILITY_MOMENTS!r}]")
    moments = read_ability_columns(table)
    return None if moments is None else parse_normal_prior(moments, "x[ability.sd]")


def check_scaling_constant(D: float, fitted_with: float, name: str) -> None:
    """Raise `InputError` if `D` differs from `fitted_with`, the value used in calibration."""
    if fitted_with != D:
        raise InputError(
            t"`{name}` was estimated with D={fitted_with:g}, but is used with D={D:g}, which "
            t"would change every slope. Pass D={fitted_with:g}."
        )


def check_no_scaling_constant(x: object) -> None:
    """Raise `InputError` if `x` is a fit and `D` was passed, as some irtQ functions do."""
    if isinstance(x, Fitted) and is_argument_passed("D"):
        raise InputError(t"`x` is a fit and supplies D={x.scale_D:g}. Omit `D`.")


def get_fit_argument(x: object, argument: str, value: Any) -> Any:
    """Return the component `argument` of `x` if `x` is a fit that has it, else `value`."""
    if not isinstance(x, Fitted) or argument not in x:
        return value
    if value is not None:
        raise InputError(
            t"`x` is a fit and supplies `{argument}`. Omit `{argument}` and give "
            t"the arguments after it by name, or pass x.par_est with D={x.scale_D:g}."
        )
    return x[argument]


def parse_score_table(
    data: TableLike,
    bank: ItemBank,
    missing: VectorLike = None,
    name: str = "data",
    *,
    x: object = None,
) -> ScoreTable:
    """Return the labelled scores in `data`, or in a fit `x`, validated against `bank`."""
    scores = read_scores(get_fit_argument(x, name, data), missing, name, one_item=len(bank) == 1)
    scores = scores.match_items(bank.ids.tolist(), "x")
    if scores.shape[1] != len(bank):
        raise InputError(
            t"`{name}` has {scores.shape[1]} columns for {len(bank)} items. "
            t"Give one column per item, in the items' order, and no others."
        )
    # A fit's columns are its items, even if their names are its default ids in another order.
    if not isinstance(x, Fitted):
        check_label_order(scores.columns, bank.ids.tolist(), name, "x")
    scores.check_categories(bank.cats, bank.ids)
    return scores


def parse_responses(
    data: TableLike, bank: ItemBank, missing: VectorLike = None, *, x: object = None
) -> tuple[Responses, ScoreTable]:
    """Return the responses to the items of `bank`, and the table with their labels."""
    scores = parse_score_table(data, bank, missing, x=x)
    return Responses(scores.storage, bank.categories), scores


def parse_theta(theta: VectorLike, name: str = "theta", **conditions: Any) -> Floats:
    """Return `theta` as a vector; `conditions` are those of `check_float_array`."""
    return check_float_array(theta, name, **conditions)


def check_result_size(element_count: int, name: str) -> None:
    """Raise `InputError` if a result of `element_count` floats would exceed 8 GB."""
    if element_count > MAX_RESULT_ELEMENTS:
        raise InputError(
            t"The result would have {element_count:,} elements; the limit is "
            t"{MAX_RESULT_ELEMENTS:,}. Pass `{name}` in chunks."
        )


def parse_normal_prior(norm_prior: VectorLike, name: str = "norm_prior") -> tuple[float, float]:
    """Return `norm_prior` as a mean and a standard deviation."""
    mean, sd = check_float_array(norm_prior, name, length=2).tolist()
    if sd <= 0:
        raise InputError(t"`{name}` has the standard deviation {sd:g}; give a positive one.")
    return mean, sd


def parse_weights(table: TableLike, name: str = "weights") -> Quadrature:
    """Return the nodes and weights in `table`, normalised to 1 with a warning if needed."""
    values = to_float_matrix(table, name)
    if values.shape[1] != 2:
        raise InputError(
            t"`{name}` has {values.shape[1]} columns; give two, theta and weight "
            t"(see `gen_weight`)."
        )
    mass = check_float_array(values[:, 1], f"{name}[weight]", minimum=0)
    total = mass.sum()
    if not 0 < total < np.inf:
        raise InputError(t"The weights in `{name}` sum to {total:g}; give positive, finite ones.")
    if abs(total - 1) > 1e-6:
        warn(t"The weights in `{name}` sum to {total:g}; they were rescaled to 1.", DataWarning)
    return Quadrature(values[:, 0].copy(), mass / total)


def parse_prior(table: TableLike, norm_prior: VectorLike, nquad: int) -> Quadrature:
    """Return the weights in `table`, or else the `nquad`-node Gauss–Hermite `norm_prior`."""
    if table is not None:
        return parse_weights(table)
    n_nodes = check_int(nquad, "nquad", minimum=1, maximum=MAX_NODES)
    return make_gauss_hermite(n_nodes, *parse_normal_prior(norm_prior))


def parse_grid_prior(
    table: TableLike, grid: VectorLike, mean: float, variance: float
) -> Quadrature:
    """Return the weights in `table`, or else normal weights on `grid` (node count, limit)."""
    if table is not None:
        return parse_weights(table)
    n_nodes, limit = check_float_array(grid, "Quadrature", length=2, above=0)
    nodes = np.linspace(
        -limit, limit, check_int(n_nodes, "Quadrature[0]", minimum=2, maximum=10_000)
    )
    sd = check_float(variance, "group_var", above=0) ** 0.5
    return make_normal_quadrature(nodes, check_float(mean, "group_mean"), sd)
