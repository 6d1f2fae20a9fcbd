"""The regression of ability on background variables, and plausible values drawn from it."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.calibration.results import get_fit_weights
from pyirtq.core.calls import format_current_call, public
from pyirtq.core.checks import (
    check_float,
    check_int,
    make_numbered_names,
    to_str_list,
)
from pyirtq.core.errors import ConvergenceWarning, DataWarning, InputError, warn
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.printing import format_call, format_number, format_table
from pyirtq.core.result import Result
from pyirtq.core.tables import check_row_order, check_row_weights, select_column, to_frame
from pyirtq.core.types import Floats, TableLike, VectorLike
from pyirtq.irt.bank import ItemBank
from pyirtq.irt.parse import (
    Fitted,
    check_result_size,
    parse_item_bank,
    parse_responses,
)
from pyirtq.population.covariates import DesignMatrix, make_design_matrix
from pyirtq.population.regression_em import RegressionFit, fit_regression
from pyirtq.rcompat.generator import make_generator
from pyirtq.responses.blocks import Responses

_MAX_SE_INFLATION = 30.0
"""A term is unidentified if its standard error is this multiple of that for known abilities."""
_MAX_MEAN_PERTURBATION = 4.0
"""In residual SDs. Only a weakly identified coefficient moves a prior mean further in a draw."""


class LatentRegression(Result):
    """The result of `fit_latent_regression`.

    Attributes
    ----------
    coefficients : pandas.DataFrame
        `estimate` and `se`, indexed by term, with the intercept first.
    residual_variance, residual_variance_se : float
    r_squared : float
        The proportion of the ability variance that the covariates explain.
    dropped_terms : list of str
        The terms that were constant, collinear or without a finite estimate.
    loglikelihood : float
    n_examinees : int
        The examinees with a response and a positive weight.
    n_iterations : int
    converged : bool
    call : str
    """

    coefficients: pd.DataFrame
    residual_variance: float
    residual_variance_se: float
    r_squared: float
    dropped_terms: list[str]
    loglikelihood: float
    n_examinees: int
    n_iterations: int
    converged: bool
    call: str
    _fit: RegressionFit | None
    _covariance: Floats | None
    _index: pd.Index[Any] | None

    def to_string(self, digits: int = 4) -> str:
        """Return the report, with `digits` decimals in the coefficients."""
        decimals = check_int(digits, "digits", maximum=22)
        variance, se = (
            format_number(value, 4) for value in (self.residual_variance, self.residual_variance_se)
        )
        return "\n".join(
            [
                format_call(self.call),
                f"Latent regression on {self.n_examinees:,} examinees"
                + ("" if self.converged else " (not converged)"),
                "",
                format_table(self.coefficients.round(decimals), row_names=True),
                "",
                f"Residual variance: {variance} (SE {se})",
                f"R-squared: {self.r_squared:.3f}",
                f"Log-likelihood: {self.loglikelihood:.2f}",
            ]
        )


@public
def fit_latent_regression(
    x: TableLike | Fitted,
    data: TableLike = None,
    *,
    covariates: TableLike = None,
    case_weights: VectorLike = None,
    D: float = 1,
    missing: VectorLike = None,
    n_components: float | None = None,
    direct_columns: VectorLike = None,
) -> LatentRegression:
    """Regress ability on background variables, with the item parameters fixed.

    The model is θ ~ N(Xβ, σ²), estimated by marginal maximum likelihood.

    Parameters
    ----------
    x : table or fit
        Item metadata, or a calibration, which supplies `D` and the default `data`.
    data : table
        Scores, a row per examinee and a column per item. NA means not administered.
    covariates : table, optional
        Background variables in the row order of `data`. Text and categorical columns are
        dummy-coded against their first level, missing values get an indicator term, and
        collinear terms are dropped with a warning.
    case_weights : vector, optional
        Whole numbers count repeated rows, as in `est_irt`. Other weights are sampling weights,
        whose sum has no effect. By default those of a fit that supplies `data`.
    D : float
        The scaling constant of the items.
    missing : scalar or vector, optional
        Codes in `data` that mean NA.
    n_components : float, optional
        Replace the standardized terms by this many principal components or, if it is below 1,
        by as many as explain this fraction of their variance.
    direct_columns : vector, optional
        Columns of `covariates` that stay outside the principal components.

    Returns
    -------
    LatentRegression
        `coefficients` and `residual_variance`; the input of `draw_plausible_values`.

    Examples
    --------
    >>> import numpy as np
    >>> from pyirtq import fit_latent_regression, set_seed, shape_df, simdat
    >>> items = shape_df(cats=[2] * 20, model="2PLM", default_par=True)
    >>> school = np.repeat(["north", "south"], 2000)
    >>> set_seed(1)
    >>> scores = simdat(items, np.random.default_rng(1).normal(0.5 * (school == "south")))
    >>> model = fit_latent_regression(items, scores, covariates={"school": school})
    >>> model.coefficients["estimate"].round(1).abs().to_dict()
    {'(Intercept)': 0.0, 'school[south]': 0.5}
    """
    bank = parse_item_bank(x, D)
    responses, scores = parse_responses(data, bank, missing, x=x if data is None else None)
    if data is None and case_weights is None:
        case_weights = get_fit_weights(x)
    table = _parse_covariates(covariates, scores.index)
    weights = check_row_weights(case_weights, scores.index, len(responses), "case_weights")
    weights *= responses.n_answered > 0
    examinee_count = np.count_nonzero(weights)
    if examinee_count < 2:
        raise InputError(
            t"`data` has {examinee_count} examinee(s) with a response and a positive weight; "
            t"give at least 2."
        )
    if (weights % 1).any():
        # Sampling weights: the sum becomes the sample size.
        weights *= examinee_count / weights.sum()
    design = make_design_matrix(
        table,
        weights / weights.sum(),
        _parse_component_count(n_components),
        _parse_direct_columns(direct_columns, table),
    )
    if len(design.terms) >= examinee_count:
        raise InputError(
            t"`covariates` gives {len(design.terms)} terms for {examinee_count} examinees with "
            t"responses. Remove columns, or reduce them with `n_components`."
        )

    fit, covariance = _fit_identified_terms(bank, responses, design, weights)
    _warn_about_terms(design, fit)

    variance, slopes = fit.sd**2, fit.parameters[1:-1]
    return LatentRegression(
        coefficients=pd.DataFrame(
            {
                "estimate": fit.design.to_terms @ fit.parameters[:-1],
                "se": fit.design.compute_se(covariance),
            },
            index=pd.Index(fit.design.terms, name="term"),
        ),
        residual_variance=variance,
        residual_variance_se=variance * float(np.sqrt(covariance[-1, -1])),
        r_squared=float(slopes @ slopes / (slopes @ slopes + variance)),
        dropped_terms=fit.design.dropped_terms,
        loglikelihood=float(weights @ fit.log_likelihoods),
        n_examinees=int(examinee_count),
        n_iterations=fit.iteration_count,
        converged=fit.converged,
        call=format_current_call(),
        _fit=fit,
        _covariance=covariance,
        _index=scores.index,
    )


@public
def draw_plausible_values(
    model: LatentRegression, *, n_draws: int = 10, seed: int | None = None
) -> pd.DataFrame:
    """Draw abilities from each examinee's posterior, given responses and covariates.

    Each plausible value has its own draw of the coefficients and the residual variance.

    Parameters
    ----------
    model : LatentRegression
        The result of `fit_latent_regression`.
    n_draws : int
        The number of plausible values.
    seed : int, optional
        Makes the draws repeatable. Without it they follow `set_seed`.

    Returns
    -------
    pandas.DataFrame
        The columns PV1, PV2, ..., with the index of the model's `data`.

    Examples
    --------
    >>> from pyirtq import draw_plausible_values, est_irt, fit_latent_regression, load_lsat6
    >>> model = fit_latent_regression(est_irt(data=load_lsat6(), model="2PLM"))
    >>> draw_plausible_values(model, n_draws=3, seed=1).columns.tolist()
    ['PV1', 'PV2', 'PV3']
    """
    if not isinstance(model, LatentRegression):
        raise InputError(
            t"`model` is a {type(model).__name__}; pass the result of `fit_latent_regression`."
        )
    fit, covariance = model._fit, model._covariance
    if fit is None or covariance is None:
        raise InputError(
            t"`model` was read from a file, which stores neither responses nor covariates. "
            t"Call `fit_latent_regression` again."
        )
    draw_count = check_int(n_draws, "n_draws", minimum=1, maximum=10_000)
    check_result_size(draw_count * len(fit.log_likelihoods), "data")
    rng = make_generator(seed)

    errors = rng.multivariate_normal(
        np.zeros(len(covariance)), covariance, draw_count, check_valid="ignore", method="eigh"
    ).T
    limit = _MAX_MEAN_PERTURBATION * fit.sd
    means = fit.means[:, None] + fit.design.predict(errors[:-1]).clip(-limit, limit)
    sds = fit.sd * np.exp((errors[-1] / 2).clip(-1, 1))
    draws = fit.likelihood.draw_abilities(means, sds, rng)

    return pd.DataFrame(draws, model._index, make_numbered_names("PV", draw_count))


def _parse_covariates(covariates: TableLike, index: pd.Index[Any]) -> pd.DataFrame:
    if covariates is None:
        return pd.DataFrame(index=index)
    table = covariates.to_frame() if isinstance(covariates, pd.Series) else covariates
    table = to_frame(table, "covariates")
    if len(table) != len(index):
        raise InputError(
            t"`covariates` has {len(table):,} rows and `data` has {len(index):,}; "
            t"give one row per examinee, in the order of `data`."
        )
    if isinstance(covariates, pd.DataFrame | pd.Series | dict):
        check_row_order(table, index, "covariates")
    if table.columns.equals(pd.RangeIndex(table.shape[1])):
        return table.set_axis(make_numbered_names("V", table.shape[1]), axis="columns")
    return table


def _parse_component_count(n_components: float | None) -> float | None:
    if n_components is None:
        return None
    value = check_float(n_components, "n_components", above=0)
    if value > 1 and not value.is_integer():
        raise InputError(
            t"`n_components` is {format_value(value)}; give a whole number, or a fraction below 1."
        )
    return value


def _parse_direct_columns(direct_columns: VectorLike, table: pd.DataFrame) -> list[str]:
    labels = [] if direct_columns is None else to_str_list(direct_columns, "direct_columns")
    for label in labels:
        select_column(table, label, "direct_columns")
    return labels


def _fit_identified_terms(
    bank: ItemBank, responses: Responses, design: DesignMatrix, weights: Floats
) -> tuple[RegressionFit, Floats]:
    """Return the fit and its covariance, without the terms whose estimates would be infinite."""
    while True:
        fit = fit_regression(bank, responses, design, weights / weights.sum())
        covariance = fit.compute_covariance(weights)
        known_theta_se = fit.sd * np.linalg.norm(design.to_terms, axis=1) / np.sqrt(weights.sum())
        is_unidentified = design.compute_se(covariance) > _MAX_SE_INFLATION * known_theta_se
        terms = list(compress(design.terms[1:], is_unidentified[1:]))
        if not terms:
            return fit, covariance
        # With the intercept, the reference level is at fault; it is merged with one other level.
        design = design.drop_terms(terms[:1] if is_unidentified[0] else terms)


def _warn_about_terms(design: DesignMatrix, fit: RegressionFit) -> None:
    """Warn about the terms that `design` and `fit` dropped, and about nonconvergence."""
    if design.dropped_terms:
        warn(
            t"`covariates` has terms that are constant or collinear with preceding terms among the "
            t"examinees with responses. They were dropped: {format_values(design.dropped_terms)}.",
            DataWarning,
        )
    if unidentified := [term for term in design.terms if term not in fit.design.terms]:
        warn(
            t"`covariates` has terms without a finite estimate, as when all examinees of a level "
            t"have the highest score. They were dropped: {format_values(unidentified)}.",
            DataWarning,
        )
    if not fit.converged:
        warn(
            t"The latent regression did not converge in {fit.iteration_count} iterations; the "
            t"residual variance is {fit.sd**2:.3g}. Check that `x` fits `data`, or remove columns "
            t"from `covariates`.",
            ConvergenceWarning,
        )
