"""Compare `accelerate=True` with R's path on random calibration designs.

The accelerated fit must end at least as near the maximum. Its log-posterior must be as high, and
its estimates as near to those of a run with a far smaller `Etol`.
"""

import argparse
import sys
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pyirtq
from tools.benchmarks import inputs

MODEL_SETS = (["1PLM"], ["2PLM"], ["3PLM"], ["GRM"], ["GPCM"], ["1PLM", *inputs.MIXED])
LOG_POSTERIOR_TOLERANCE = 1e-3
DISTANCE_TOLERANCE = 1e-3
MAX_FINITE_ESTIMATE = 15
"""An item with a larger estimate has no finite maximum, so it has no distance to one."""


class Outcome(NamedTuple):
    """The accelerated fit of one design, relative to R's path."""

    log_posterior_gain: float
    distance: float
    """NaN if the accelerated fit is identical to R's path."""
    r_distance: float
    cycle_count: int
    r_cycle_count: int

    @property
    def is_as_near(self) -> bool:
        return (
            self.log_posterior_gain >= -LOG_POSTERIOR_TOLERANCE
            and not self.distance > self.r_distance + DISTANCE_TOLERANCE
        )


def draw_design(seed: int) -> dict[str, Any]:
    """Return the arguments of `est_irt`, or of `est_mg` if `data` is a list."""
    rng = np.random.default_rng(seed)
    group_count, item_count = int(rng.choice([1, 1, 2, 3])), int(rng.integers(6, 21))
    models, cats = MODEL_SETS[rng.integers(len(MODEL_SETS))], int(rng.integers(3, 6))
    shift = int(rng.choice([0, item_count // 2]))
    pool = inputs.draw_items(rng, item_count + shift * (group_count - 1), models, cats)
    forms = [pool[group * shift :][:item_count] for group in range(group_count)]
    D, missing_proportion = float(rng.choice([1, 1.702])), rng.choice([0, 0, 0.2])
    data = []
    for form in forms:
        theta = rng.normal(rng.uniform(-0.5, 0.5), rng.uniform(0.8, 1.2), rng.integers(200, 1000))
        scores = inputs.draw_responses(rng, form, theta, D)
        data.append(inputs.mask_at_random(rng, scores, missing_proportion))
    if rng.random() < 0.1 and len(models) < item_count:
        data[0][:, -1] = data[0][:, -1 - len(models)]

    probabilities = {"use_aprior": 0.3, "use_bprior": 0.3, "use_gprior": 0.8, "EmpHist": 0.25}
    probabilities |= {"fix_a_1pl": 0.3, "fix_a_gpcm": 0.3, "fix_g": 0.2, "fipc": 0.3}
    arguments: dict[str, Any] = {name: rng.random() < p for name, p in probabilities.items()}
    arguments |= {"D": D, "se": False, "verbose": False}
    if arguments["fipc"]:
        arguments["fix_id"] = pool["id"][: rng.integers(2, item_count // 2 + 1)].tolist()
    if group_count == 1:
        return arguments | {"x": forms[0], "data": data[0]}
    free_groups = range(1 if arguments["fipc"] else 2, group_count + 1)
    return arguments | {"x": forms, "data": data, "free_group": free_groups}


def fit_design(arguments: dict[str, Any], **options: Any) -> tuple[float, np.ndarray, int]:
    """Return the log-posterior, the item parameters and the number of cycles."""
    calibrate: Any = pyirtq.est_mg if isinstance(arguments["data"], list) else pyirtq.est_irt
    with warnings.catch_warnings(action="ignore"), pyirtq.config_context(r_defaults=True):
        fit = calibrate(**arguments, **options)
    items = getattr(fit.par_est, "overall", fit.par_est)
    log_likelihood = getattr(fit.loglikelihood, "overall", fit.loglikelihood)
    values = items.iloc[:, 3:].to_numpy(dtype=float)
    return log_likelihood + compute_log_prior(items, arguments), values, fit.niter


def compute_log_prior(items: pd.DataFrame, arguments: dict[str, Any]) -> float:
    """Return the log density of the default priors, up to a constant."""
    values, models = items.iloc[:, 3:].to_numpy(dtype=float), items["model"]
    is_threshold = np.arange(1, values.shape[1]) < items["cats"].to_numpy()[:, None]
    is_estimated = ~items["id"].isin(arguments.get("fix_id", []))
    is_repeated_slope = (models == "1PLM") & models.where(is_estimated).duplicated()
    total = 0.0
    if arguments["use_aprior"]:
        slopes = arguments["D"] * values[is_estimated & ~is_repeated_slope, 0]
        total += stats.lognorm.logpdf(slopes, 0.5).sum()
    if arguments["use_bprior"]:
        total += stats.norm.logpdf(values[:, 1:][is_threshold]).sum()
    if arguments["use_gprior"]:
        total += stats.beta.logpdf(values[models == "3PLM", 2], 5, 16).sum()
    return float(total)


def compare_fits(seed: int) -> Outcome:
    """Return the outcome of the design that is seeded with `seed`."""
    arguments = draw_design(seed)
    r_objective, r_values, r_cycle_count = fit_design(arguments)
    objective, values, cycle_count = fit_design(arguments, accelerate=True)
    if np.array_equal(values, r_values, equal_nan=True):
        return Outcome(0, np.nan, np.nan, cycle_count, r_cycle_count)
    _, maximum, _ = fit_design(arguments, accelerate=True, Etol=1e-7)
    is_finite = np.nanmax(abs(maximum), axis=1) < MAX_FINITE_ESTIMATE
    distance, r_distance = (
        float(np.nanmax(abs(side - maximum)[is_finite], initial=0)) for side in (values, r_values)
    )
    return Outcome(objective - r_objective, distance, r_distance, cycle_count, r_cycle_count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="the number of designs")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first design")
    options = parser.parse_args()
    outcomes = []
    for seed in range(options.first, options.first + options.count):
        outcomes.append(compare_fits(seed))
        if not outcomes[-1].is_as_near:
            print(f"seed {seed}: {outcomes[-1]}", flush=True)
    pass_count = sum(outcome.is_as_near for outcome in outcomes)
    print(f"{pass_count} of {len(outcomes)} accelerated fits are at least as near the maximum.")
    different = pd.DataFrame(outcomes).dropna()
    print(f"Quantiles of the {len(different)} that did not follow R's path:")
    print(different.quantile([0, 0.5, 0.95, 1]).to_string())
    sys.exit(pass_count < len(outcomes))


if __name__ == "__main__":
    main()
