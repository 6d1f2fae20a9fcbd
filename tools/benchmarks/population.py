"""Latent regression with plausible values, and standard errors from replicates."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import pyirtq
from tools.benchmarks import inputs
from tools.benchmarks.jobs import Arguments, Job, RPeer

ITEM_COUNT = 60

TAM = RPeer(
    "TAM",
    """function(x, data, covariates, ...) {
      B <- array(c(0 * x$par.1, x$par.1), c(nrow(x), 2, 1))
      fixed <- cbind(seq_len(nrow(x)), x$par.1 * x$par.2)
      model <- TAM::tam.mml(data, Y = as.matrix(covariates), B = B, xsi.fixed = fixed,
        verbose = FALSE)
      TAM::tam.pv(model, nplausible = 10, verbose = FALSE)
    }""",
)


def draw_survey(n: int, covariate_count: int, rng: np.random.Generator) -> Arguments:
    """Draw responses in three booklets, each with two thirds of the items."""
    x = inputs.draw_items(rng, ITEM_COUNT, ("2PLM",))
    covariates = rng.normal(size=(n, covariate_count))
    slopes = rng.normal(0, 0.6 / np.sqrt(covariate_count), covariate_count)
    scores = inputs.draw_responses(rng, x, rng.normal(covariates @ slopes, 0.8)).astype(np.float32)
    scores[np.arange(n)[:, None] % 3 == 3 * np.arange(ITEM_COUNT) // ITEM_COUNT] = np.nan
    return {"x": x, "data": scores, "covariates": pd.DataFrame(covariates).add_prefix("C")}


def fit_and_draw(**arguments: object) -> pd.DataFrame:
    return pyirtq.draw_plausible_values(pyirtq.fit_latent_regression(**arguments), seed=1)


def draw_model(n: int, rng: np.random.Generator) -> Arguments:
    return {"model": pyirtq.fit_latent_regression(**draw_survey(n, 40, rng)), "seed": 1}


def draw_zoned_values(n: int, rng: np.random.Generator) -> Arguments:
    values = pd.DataFrame(rng.normal(size=(n, 1)) + rng.normal(0, 0.3, (n, 10))).add_prefix("PV")
    design = {"zone": rng.integers(75, size=n), "half": rng.integers(2, size=n)}
    return {
        "cuts": [-1, 0, 1],
        "pv_data": values.assign(**design, weight=rng.uniform(1, 3, n), sex=np.arange(n) % 2),
        "pv_cols": values.columns.tolist(),
        "weight_col": "weight",
        "population_col": "sex",
        "jk2": {"PSU": "zone", "repInd": "half"},
    }


def make_jobs() -> Iterator[Job]:
    fit_job = partial(Job, "fit_latent_regression", run=fit_and_draw)
    for size, n in (("usual", 20_000), ("large", 200_000)):
        shape, peers = f"{n:,} × 60, 40 covariates", {"TAM": TAM} if size == "usual" else {}
        yield fit_job(size, shape, partial(draw_survey, n, 40), "and 10 draws", peers)
        yield Job("draw_plausible_values", size, shape, partial(draw_model, n))
        yield Job("population_shares", size, f"{n:,} × 10", partial(draw_zoned_values, n), "JK2")
    shape = "500,000 × 60, 200 covariates"
    yield fit_job("large", shape, partial(draw_survey, 500_000, 200), "and 10 draws, at scale")
