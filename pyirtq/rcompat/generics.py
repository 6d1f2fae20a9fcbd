"""R's generics as functions. Each calls the result's method of the same name."""

from typing import Any, cast

import pandas as pd
lazy from plotnine import ggplot

from pyirtq.core.calls import public
from pyirtq.core.result import Result, get_method


@public
def summary(object: Result, *args: Any, **options: Any) -> Result:
    """Return the full report of an item analysis, a calibration or a set of cuts.

    Parameters
    ----------
    object : Result
        A result that has a summary in R.
    *args, **options
        Options of its summary method, such as `per_rater` for cuts.

    Returns
    -------
    Result
        Prints as R's report and holds its tables.

    Examples
    --------
    >>> from pyirtq import ctt, load_lsat6, summary
    >>> list(summary(ctt(load_lsat6())))
    ['item', 'crit', 'alpha', 'freq', 'call']
    """
    return cast(Result, get_method(object, "summary")(*args, **options))


@public
def plot(x: Result | pd.DataFrame, *args: Any, **options: Any) -> ggplot:
    """Plot a result.

    Parameters
    ----------
    x : Result or pandas.DataFrame
        A result that has a plot, such as that of `traceline`, `info`, `irtfit` or `rdif`; or the
        table of `compute_person_fit` or `compute_residual_fit`.
    *args, **options
        Options of its plot, such as `item_loc`.

    Returns
    -------
    plotnine.ggplot

    Examples
    --------
    >>> from plotnine import ggplot
    >>> from pyirtq import info, plot, shape_df
    >>> items = shape_df(cats=[2, 3], model=["2PLM", "GPCM"], default_par=True)
    >>> isinstance(plot(info(items, theta=[-2, 0, 2])), ggplot)
    True
    """
    if isinstance(x, pd.DataFrame):
        # A frame's own `plot` is that of pandas; `Result.plot` dispatches on any type.
        return Result.plot(cast(Result, x), *args, **options)
    return cast("ggplot", get_method(x, "plot")(*args, **options))


@public
def coef(object: Result) -> Any:
    """Return the item parameter estimates of a calibration.

    Parameters
    ----------
    object : Result
        The result of `est_irt`, `est_mg` or `est_item`.

    Returns
    -------
    pandas.DataFrame
        For `est_mg`, a mapping with the `overall` table and one per `group`.

    Examples
    --------
    >>> from pyirtq import coef, est_irt, load_lsat6
    >>> coef(est_irt(data=load_lsat6(), model="2PLM"))["par.1"].round(2).tolist()
    [0.83, 0.72, 0.89, 0.69, 0.66]
    """
    return get_method(object, "coef")()


@public
def logLik(object: Result) -> Any:
    """Return the log-likelihood of a calibration.

    Parameters
    ----------
    object : Result
        The result of `est_irt`, `est_mg` or `est_item`.

    Returns
    -------
    float
        For `est_mg`, a mapping with the `overall` value and one per `group`.

    Examples
    --------
    >>> from pyirtq import est_irt, load_lsat6, logLik
    >>> round(logLik(est_irt(data=load_lsat6(), model="2PLM")), 3)
    -2466.653
    """
    return get_method(object, "logLik")()


@public
def vcov(object: Result) -> Any:
    """Return the covariance matrix of a calibration's free item parameters.

    Parameters
    ----------
    object : Result
        The result of `est_irt`, `est_mg` or `est_item`.

    Returns
    -------
    numpy.ndarray or None
        Rows and columns are numbered as in the fit's `pos.par`.

    Examples
    --------
    >>> from pyirtq import est_irt, load_lsat6, vcov
    >>> vcov(est_irt(data=load_lsat6(), model="2PLM")).shape
    (10, 10)
    """
    return get_method(object, "vcov")()


@public
def getirt(x: Result, what: str) -> Any:
    """Return one component of a calibration.

    Parameters
    ----------
    x : Result
        The result of `est_irt`, `est_mg` or `est_item`.
    what : str
        The component's name in R, such as "par.est".

    Returns
    -------
    object
        The same as `x[what]`.

    Examples
    --------
    >>> from pyirtq import est_irt, getirt, load_lsat6
    >>> getirt(est_irt(data=load_lsat6(), model="2PLM"), "niter")
    50
    """
    return get_method(x, "getirt")(what)
