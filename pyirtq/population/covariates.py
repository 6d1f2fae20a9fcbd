"""The design matrix of a latent regression, from a table of background variables.

Shapes: N examinees, P candidate terms, K estimated terms including the intercept.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_unique, make_numbered_names, to_str
from pyirtq.core.errors import InputError
from pyirtq.core.types import Bools, Floats
from pyirtq.numerics.blocks import split_rows, sum_blocks

INTERCEPT = "(Intercept)"
MAX_TERMS = 2000

_COLLINEARITY_TOLERANCE = 1e-9
"""A term is collinear if the preceding terms leave less than this fraction of its variance."""
_MAX_COVARIATE = 1e100
_BLOCK_ELEMENTS = 2**20


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """The regressors of a latent regression.

    The model is fitted to the columns of `values @ basis`, which are orthonormal under the case
    weights. That product is never formed, so the covariates are in memory once.
    """

    values: Floats
    """(N, 1 + P) ones, then the centred candidate terms."""
    basis: Floats
    """(1 + P, K)."""
    to_terms: Floats
    """(K, K) maps coefficients of the orthonormal columns to coefficients of `terms`."""
    terms: list[str]
    dropped_terms: list[str]
    candidates: _CandidateTerms

    def drop_terms(self, terms: list[str]) -> DesignMatrix:
        """Return the design without `terms`."""
        return _select_terms(self.values, self.candidates, [*self.dropped_terms, *terms])

    def predict(self, coefficients: Floats) -> Floats:
        """Return the (N, ...) linear predictor of (K, ...) orthonormal `coefficients`."""
        return np.asarray(self.values @ (self.basis @ coefficients))

    def project(self, vector: Floats) -> Floats:
        """Return the (K,) inner products of the orthonormal columns with an (N,) `vector`."""
        return np.asarray((vector @ self.values) @ self.basis)

    def compute_se(self, covariance: Floats) -> Floats:
        """Return the (K,) standard errors of `terms`; `covariance` starts with the K columns."""
        count = len(self.terms)
        variances: Floats = np.vecdot(self.to_terms @ covariance[:count, :count], self.to_terms)
        return np.sqrt(variances)

    def compute_cross_products(self, weights: Floats) -> Floats:
        """Return the (K, K) cross-products of the orthonormal columns under (N,) `weights`."""
        return np.asarray(self.basis.T @ _compute_cross_products(self.values, weights) @ self.basis)


class _CandidateTerms(NamedTuple):
    """T linear combinations of the design's columns: the direct terms, then any components."""

    names: list[str]
    loadings: Floats
    """(1 + P, T)."""
    offsets: Floats
    """(T,) the means that were subtracted."""
    cross_products: Floats
    """(T, T)."""


class _Term(NamedTuple):
    name: str
    column: str
    """The label of the covariate that the term comes from."""
    values: Floats | Bools


def make_design_matrix(
    covariates: pd.DataFrame,
    weights: Floats,
    n_components: float | None,
    direct_columns: list[str],
) -> DesignMatrix:
    """Encode `covariates`, drop collinear terms and optionally extract principal components.

    `weights` sum to 1, and are 0 for the examinees who do not contribute to the estimates.
    `n_components` is a count, or a fraction of the variance if it is below 1.
    """
    values, names, columns = _encode_covariates(covariates)
    is_direct = np.isin(columns, [INTERCEPT, *direct_columns]) | (n_components is None)
    for column, direct in zip(values.T, is_direct, strict=True):
        if (missing_mask := np.isnan(column)).any():
            # A value far from the mean would hide the term's variance in a minor component.
            valid_weights = weights * ~missing_mask
            mean = valid_weights @ np.nan_to_num(column) / (valid_weights.sum() or 1)
            column[missing_mask] = 0 if direct else mean
    means = np.append(0.0, weights @ values[:, 1:])
    values -= means
    cross_products = _compute_cross_products(values, weights)
    # Centring leaves rounding errors in a constant term, which must not count as variance.
    is_constant = np.diag(cross_products) <= (1e-12 * means) ** 2
    cross_products[is_constant] = cross_products[:, is_constant] = 0

    loadings = np.eye(len(names))[:, is_direct]
    terms = [name for name, direct in zip(names, is_direct, strict=True) if direct]
    offsets = means[is_direct]
    if n_components is not None:
        components = _extract_components(cross_products, ~is_direct & ~is_constant, n_components)
        loadings = np.hstack([loadings, components])
        terms += make_numbered_names("PC", components.shape[1])
        offsets = np.append(offsets, np.zeros(components.shape[1]))

    candidates = _CandidateTerms(terms, loadings, offsets, loadings.T @ cross_products @ loadings)
    return _select_terms(values, candidates, [])


def _select_terms(values: Floats, candidates: _CandidateTerms, excluded: list[str]) -> DesignMatrix:
    """Return the design of the `candidates` that are neither `excluded` nor collinear."""
    names = np.array(candidates.names)
    is_allowed = ~np.isin(names, excluded)
    factor, is_kept = _factor_independent_terms(
        candidates.cross_products * np.outer(is_allowed, is_allowed)
    )
    orthonormalizer = np.linalg.inv(factor).T
    to_terms = orthonormalizer.copy()
    to_terms[0] -= candidates.offsets[is_kept] @ orthonormalizer
    basis = candidates.loadings[:, is_kept] @ orthonormalizer
    terms, dropped_terms = names[is_kept].tolist(), names[~is_kept].tolist()
    return DesignMatrix(values, basis, to_terms, terms, dropped_terms, candidates)


def _encode_covariates(covariates: pd.DataFrame) -> tuple[Floats, list[str], list[str]]:
    """Return the (N, 1 + P) terms with NaN where missing, their names and their source columns."""
    labels = [to_str(label) for label in covariates.columns]
    check_unique(labels, "covariates")
    terms = [_Term(INTERCEPT, INTERCEPT, np.ones(len(covariates)))]
    for label, (_, column) in zip(labels, covariates.items(), strict=True):
        terms += _encode_column(label, column.infer_objects(), MAX_TERMS - len(terms))
    values = np.empty((len(covariates), len(terms)), order="F")
    for index, term in enumerate(terms):
        values[:, index] = term.values
    return values, [term.name for term in terms], [term.column for term in terms]


def _encode_column(label: str, column: pd.Series[Any], max_terms: int) -> Iterator[_Term]:
    """Yield the terms of one covariate. Missing numbers stay NaN, and get an indicator."""
    kind = pd.api.types.infer_dtype(column)
    if kind in ("floating", "integer", "mixed-integer-float", "boolean"):
        values = column.to_numpy(dtype=float, na_value=np.nan)
        if (invalid := np.abs(values) > _MAX_COVARIATE).any():
            raise InputError(
                t"`covariates` has {values[invalid][0]:g} in column {label!r}, row "
                t"{invalid.argmax() + 1}; give a finite number, or NA if it is missing."
            )
        missing_mask = np.isnan(values)
        yield _Term(label, label, values)
    else:
        if not isinstance(column.dtype, pd.CategoricalDtype):
            text = column.astype("string").str.strip()
            column = text.mask(text == "").astype("category")
        column = column.cat.remove_unused_categories()
        codes, levels = column.cat.codes.to_numpy(), column.cat.categories
        if len(levels) > min(max_terms, max(len(column) // 2, 2)):
            raise InputError(
                t"`covariates` has {len(levels):,} levels in column {label!r}, too many for "
                t"{len(column):,} examinees and the limit of {MAX_TERMS:,} terms. Remove the "
                t"column if it is an id, convert it if it is numeric, or merge its levels."
            )
        missing_mask = codes < 0
        for code in range(1, len(levels)):
            yield _Term(f"{label}[{to_str(levels[code])}]", label, codes == code)
    if missing_mask.any():
        yield _Term(f"{label}[missing]", label, missing_mask)


def _compute_cross_products(values: Floats, weights: Floats) -> Floats:
    def multiply_block(rows: slice) -> Floats:
        return np.asarray((values[rows].T * weights[rows]) @ values[rows])

    return sum_blocks(multiply_block, split_rows(values.shape, max_elements=_BLOCK_ELEMENTS))


def _extract_components(covariance: Floats, term_mask: Bools, n_components: float) -> Floats:
    """Return the (1 + P, components) weights of the standardized principal components."""
    sds = np.sqrt(np.diag(covariance)[term_mask])
    variances, vectors = np.linalg.eigh(covariance[term_mask][:, term_mask] / np.outer(sds, sds))
    variances, vectors = variances[::-1], vectors[:, ::-1]
    if n_components < 1:
        n_components = np.searchsorted(variances.cumsum(), n_components * len(sds)).item() + 1
    count = min(int(n_components), int((variances > _COLLINEARITY_TOLERANCE).sum()))
    vectors = vectors[:, :count] * np.copysign(variances[:count] ** -0.5, vectors[:, :count].sum(0))
    components = np.zeros((len(covariance), count))
    components[term_mask] = vectors / sds[:, None]
    return components


def _factor_independent_terms(cross_products: Floats) -> tuple[Floats, Bools]:
    """Return the Cholesky factor of the terms not explained by preceding ones, and their mask."""
    factor = np.zeros_like(cross_products)
    for index in range(len(factor)):
        residual = cross_products[index:, index] - factor[index:, :index] @ factor[index, :index]
        if residual[0] > _COLLINEARITY_TOLERANCE * cross_products[index, index]:
            factor[index:, index] = residual / np.sqrt(residual[0])
    is_independent = np.diag(factor) > 0
    return factor[is_independent][:, is_independent], is_independent
