"""A model fitted by R's mirt package."""

from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import make_numbered_names
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.result import Result
from pyirtq.core.types import Array, Floats, Ints
from pyirtq.io.source import PathLike, check_input_file
from pyirtq.irt.item_table import make_item_table
from pyirtq.rbridge.session import RError, get_shared_session

_POLYTOMOUS_MODELS = {"graded": "GRM", "gpcm": "GPCM", "gpcmIRT": "GPCM", "Rasch": "GPCM"}
_ITEM_TYPES = ("2PL", "3PL", *_POLYTOMOUS_MODELS)

_READ_FIT = """function(path) {
  fit <- readRDS(path)
  if (!isS4(fit) || class(fit)[1] != "SingleGroupClass") return(list(class = class(fit)[1]))
  values <- mirt::coef(fit, simplify = TRUE)
  # The stochastic methods and `extract.group` keep no quadrature of the fit.
  nodes <- as.numeric(fit@Model$Theta)
  weights <- as.numeric(fit@Internals$Prior[[1]])
  if (length(weights) < 2 || length(weights) != length(nodes)) nodes <- weights <- numeric()
  list(
    has_covariates = length(fit@Model$lrPars) > 0, nodes = nodes, weights = weights,
    class = "SingleGroupClass", items = unclass(values$items), types = unname(fit@Model$itemtype),
    cats = as.integer(fit@Data$K), factors = mirt::extract.mirt(fit, "nfact"),
    moments = as.numeric(c(values$means, values$cov))
  )
}"""


class MirtItems(Result):
    """The item parameters and ability distribution of a mirt model.

    `id`, `factor` (the number of factors), `cats` and `model` have one element per item. `model`
    has the names of mirt as "old" and of irtQ as "new". `par_mirt` has the coefficients of mirt,
    `par` the slopes and difficulties, and `full_df` the item metadata. `emphist` has the quadrature
    nodes and weights, and `ability` the mean and variance.
    """

    id: Array
    factor: Ints
    cats: Ints
    model: dict[str, Array]
    emphist: pd.DataFrame
    par_mirt: pd.DataFrame
    par: pd.DataFrame
    full_df: pd.DataFrame
    ability: pd.Series[float]


@public
def bring_mirt(x: PathLike) -> MirtItems:
    """Read a model that was fitted by R's mirt package. Needs R with mirt, and rpy2.

    Parameters
    ----------
    x : str or path
        The file that `saveRDS(fit, "fit.rds")` wrote. The model has one group and one factor,
        and items of the types Rasch, 2PL, 3PL, graded, gpcm and gpcmIRT. R itself opens the
        file, so use only files that you would open in R.

    Returns
    -------
    MirtItems
        `id`, `factor`, `cats`, `model` (mirt's names as "old", irtQ's as "new"), `emphist`,
        mirt's coefficients `par_mirt`, slopes and difficulties `par` (for D = 1), the item
        metadata `full_df`, and the mean and variance `ability`. `emphist` is empty if the fit
        has no quadrature, as after a stochastic method or `extract.group()`.

    Examples
    --------
    >>> from pyirtq import bring_mirt
    >>> items = bring_mirt("fit.rds").full_df  # doctest: +SKIP
    """
    fit = _read_fit(x)
    coefficients: pd.DataFrame = fit["items"]
    ids, types = (
        coefficients.index.to_numpy(dtype=object),
        np.atleast_1d(fit["types"]).astype(object),
    )
    cats = np.atleast_1d(fit["cats"])
    if unsupported := sorted(set(types) - set(_ITEM_TYPES)):
        raise InputError(
            t"`x` has items of the type {format_values(unsupported)}, which irtQ's models can't "
            t"express. The supported types are {format_values(_ITEM_TYPES)}."
        )

    values = np.full((len(ids), max(3, cats.max())), np.nan)
    names = coefficients.columns.tolist()
    for index, row in enumerate(coefficients.to_numpy().tolist()):
        item = {name: value for name, value in zip(names, row, strict=True) if not isnan(value)}
        parameters = _convert_parameters(str(ids[index]), item, types[index], cats[index])
        values[index, : len(parameters)] = parameters
    models = np.where(
        cats == 2, "DRM", [_POLYTOMOUS_MODELS.get(item_type, "") for item_type in types]
    )
    return MirtItems(
        id=ids,
        factor=np.ones_like(cats),
        cats=cats,
        model={"old": types, "new": models.astype(object)},
        emphist=pd.DataFrame({"nods": fit["nodes"], "weights": fit["weights"]}),
        par_mirt=coefficients,
        par=pd.DataFrame(values, index=ids, columns=make_numbered_names("par.", values.shape[1])),
        full_df=make_item_table(ids, cats, models, values),
        ability=pd.Series(fit["moments"], index=["MEAN", "COV"]),
    )


def _read_fit(x: PathLike) -> dict[str, Any]:
    path = check_input_file(x, "x")
    session = get_shared_session()
    try:
        fit: dict[str, Any] = session.call(_READ_FIT, str(path.absolute()))
    except RError as error:
        session.require("mirt")
        raise InputError(
            t'R can\'t read {path} ({error}). Save the model with saveRDS(fit, "fit.rds").'
        ) from None
    if fit["class"] != "SingleGroupClass":
        raise InputError(
            t"{path} holds a {fit['class']}, not the model of one group. Save what `mirt()` "
            t"returned or, for several groups, what `extract.group()` gives for one of them."
        )
    if fit["factors"] != 1:
        raise InputError(
            t"`x` has {fit['factors']:g} factors; only unidimensional models are supported."
        )
    if fit["has_covariates"]:
        raise InputError(t"`x` has no single ability distribution; fit it without covariates.")
    return fit


def _convert_parameters(label: str, item: dict[Any, float], item_type: str, cats: int) -> Floats:
    """Return the slope, the difficulties and, if `cats` is 2, the guessing of `item`."""

    def get_series(prefix: str, start: int = 1) -> Floats:
        return np.array([item[f"{prefix}{index}"] for index in range(start, cats)])

    slope = item["a1"]
    has_custom_scoring = "ak0" in item and not np.allclose(
        get_series("ak", 0), np.arange(cats), 0, 1e-8
    )
    if abs(item.get("u", 1) - 1) > 1e-8 or has_custom_scoring:
        raise InputError(
            t"Item {label!r} of `x` has an upper asymptote or custom scoring weights, which "
            t"irtQ's models can't express. Fit it without them."
        )
    difficulties: Array
    if "d" in item:
        difficulties = -np.array([item["d"]]) / slope
    elif item_type == "graded":
        difficulties = -get_series("d") / slope
    elif item_type == "gpcmIRT":
        difficulties = get_series("b") - np.divide(item["c"], slope)
    else:
        difficulties = -np.diff(get_series("d", 0)) / slope
    return np.array([slope, *difficulties, *([item.get("g", 0.0)] if cats == 2 else [])])
