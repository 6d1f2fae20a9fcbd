"""Linking and equating against R's TAM and sirt (live) and PyPI's eqump (recorded)."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyirtq import equate_observed_score, equate_true_score, gen_weight, link, shape_df
from tests.linking.helpers import BASE, METHODS, NEW, transform_items

GRID = gen_weight(mu=0.2, sigma=1.5, theta=np.linspace(-5, 5, 31))
EQUMP = tomllib.loads(Path(__file__).with_name("eqump_reference.toml").read_text("utf-8"))
EQUMP_FORMS = [pd.DataFrame(EQUMP[form], columns=EQUMP["columns"]) for form in ("new", "base")]


@pytest.mark.r("TAM")
@pytest.mark.parametrize(("method", "kind"), [("stocking-lord", "SL"), ("haebara", "Hae")])
@pytest.mark.parametrize("ids", ["abc", "bcef"])
def test_curve_methods_agree_with_tam(r, method, kind, ids):
    new, base = (form[form["id"].isin(list(ids))] for form in (NEW, BASE))
    expected = r.call(
        """function(new, base, grid, type) {
            steps <- 0:(max(base$cats) - 1)
            unused <- outer(base$cats, steps, "<=")
            slopes <- function(x) array(outer(x$par.1, steps), c(dim(unused), 1))
            intercepts <- function(x) {
                sums <- t(apply(cbind(0, x[, 4 + steps[-1]]), 1, cumsum))
                ifelse(unused, -999, -x$par.1 * sums)
            }
            guess <- function(x) ifelse(x$model == "3PLM", x$par.3, 0)
            unname(TAM:::tam_linking_2studies(slopes(base), intercepts(base), guess(base),
                slopes(new), intercepts(new), guess(new), matrix(grid$theta), grid$weight,
                type)$trafo_persons)
        }""",
        new,
        base,
        GRID,
        kind,
    )
    result = link(new, base, method, weights=GRID)
    assert_allclose([result.A, result.B], expected, atol=1e-4)


@pytest.mark.r("sirt")
@pytest.mark.parametrize(("method", "kind"), [("stocking-lord", "SL"), ("haebara", "Hae")])
def test_curve_methods_agree_with_sirt(r, method, kind):
    parameters = {"a": np.linspace(0.6, 2, 8), "b": np.linspace(1.5, -1.5, 8)}
    base = shape_df(parameters, cats=2, model="2PLM")
    new = transform_items(base, 1.2, -0.4, noise=0.15)
    # sirt estimates the inverse transformation, θ_new = sigma θ_base + mu.
    mu, sigma = r.call(
        """function(new, base, grid, method) {
            pars <- cbind(a1 = new$par.1, b1 = new$par.2, a2 = base$par.1, b2 = base$par.2)
            unname(sirt::linking_2groups(pars, method, Theta = grid$theta, wgt = grid$weight)$par)
        }""",
        new,
        base,
        GRID,
        kind,
    )
    result = link(new, base, method, weights=GRID)
    assert_allclose([result.A, result.B], [1 / sigma, -mu / sigma], atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_all_methods_agree_with_eqump(method):
    result = link(*EQUMP_FORMS, method, D=EQUMP["D"], weights=EQUMP["weights"])
    assert_allclose([result.A, result.B], EQUMP["constants"][method], atol=1e-4)


def test_equating_agrees_with_eqump():
    table = equate_true_score(*EQUMP_FORMS, EQUMP["D"])
    assert_allclose(table[1:-1], EQUMP["equating"], atol=1e-6)


@pytest.mark.r("sirt")
def test_linking_error_of_the_rasch_shift_agrees_with_sirt(r):
    base = shape_df({"a": [1] * 15, "b": np.linspace(-2, 2, 15)}, cats=2, model="1PLM")
    new = transform_items(base, 1, -0.4, noise=0.15).assign(**{"par.1": 1})
    expected = r.call(
        """function(new, base) {
            fit <- sirt::equating.rasch(new[c("id", "par.2")], base[c("id", "par.2")])
            c(fit$B.est$Mean.Mean, fit$descriptives$linkerror)
        }""",
        new,
        base,
    )
    result = link(new, base, "mean-mean")
    assert_allclose([result.B, result.se_B], expected, rtol=1e-5)


@pytest.mark.r("sirt")
@pytest.mark.parametrize(("method", "kind"), [("stocking-lord", "SL"), ("haebara", "Hae")])
def test_jackknife_agrees_with_relinking_in_sirt(r, method, kind):
    parameters = {"a": np.linspace(0.6, 2, 15), "b": np.linspace(1.5, -1.5, 15)}
    base = shape_df(parameters, cats=2, model="2PLM")
    new = transform_items(base, 1.2, -0.4, noise=0.1)
    expected = r.call(
        """function(new, base, grid, method) {
            pars <- cbind(a1 = new$par.1, b1 = new$par.2, a2 = base$par.1, b2 = base$par.2)
            constants <- sapply(seq_len(nrow(pars)), function(item) {
                fit <- sirt::linking_2groups(pars[-item, ], method, Theta = grid$theta,
                    wgt = grid$weight)
                unname(c(1, -fit$par[1]) / fit$par[2])
            })
            apply(constants, 1, sd) * (nrow(pars) - 1) / sqrt(nrow(pars))
        }""",
        new,
        base,
        GRID,
        kind,
    )
    result = link(new, base, method, weights=GRID)
    assert_allclose([result.se_A, result.se_B], expected, rtol=0.05)


@pytest.mark.r("TAM")
def test_observed_score_equating_agrees_with_pattern_likelihoods_from_tam(r):
    base = shape_df({"a": np.linspace(0.6, 2, 8), "b": np.linspace(1, -1, 8)}, cats=2, model="2PLM")
    new = transform_items(base, 1.2, -0.4, noise=0.2)[:6]
    expected = r.call(
        """function(new, base, grid) {
            score_mass <- function(x) {
                patterns <- as.matrix(expand.grid(rep(list(0:1), nrow(x))))
                fit <- TAM::tam.mml(patterns,
                    xsi.fixed = cbind(seq_len(nrow(x)), x$par.1 * x$par.2),
                    B = array(cbind(0, x$par.1), c(nrow(x), 2, 1)), verbose = FALSE,
                    control = list(nodes = grid$theta, maxiter = 1))
                tapply(fit$like %*% grid$weight, rowSums(patterns), sum)
            }
            mass <- score_mass(new)
            edges <- 0:(nrow(base) + 1) - 0.5
            approx(c(0, cumsum(score_mass(base))), edges, cumsum(mass) - mass / 2)$y
        }""",
        new,
        base,
        GRID,
    )
    assert_allclose(
        equate_observed_score(new, base, weights=GRID)["equated.score"], expected, atol=1e-6
    )
