"""The checks of a calibrated model, and Mantel-Haenszel DIF."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

import pyirtq
from tools.benchmarks import inputs
from tools.benchmarks.jobs import Arguments, Job, PythonPeer, RPeer, Size

SHAPES: dict[Size, tuple[int, int]] = {
    "small": (500, 12),
    "usual": (20_000, 60),
    "large": (200_000, 60),
}

MIRT_SETUP = """function(data, x = fit, fit = NULL, score = NULL, ...) {
  data <- as.data.frame(data)
  values <- mirt::mirt(data, 1, "3PL", pars = "values")
  values$value[values$name == "a1"] <- x$par.1
  values$value[values$name == "d"] <- -x$par.1 * x$par.2
  values$value[values$name == "g"] <- x$par.3
  model <- mirt::mirt(data, 1, "3PL", pars = values, TOL = NaN, verbose = FALSE)
  list(model = model, theta = if (!is.null(score)) matrix(score))
}"""
"""Builds mirt's model at the job's parameters, without estimating them."""
MIRT_CALLS = {
    "compute_person_fit": "mirt::personfit(model, Theta = theta, method = 'WLE')",
    "compute_residual_fit": "mirt::itemfit(model, 'infit', Theta = theta, method = 'WLE')",
    "compute_q3": "mirt::residuals(model, 'Q3', Theta = theta, verbose = FALSE)",
    "compute_m2": "mirt::M2(model)",
    "compute_reliability": """c(mirt::marginal_rxx(model),
        mirt::empirical_rxx(mirt::fscores(model, full.scores.SE = TRUE)))""",
}
MANTELHAEN_TEST = """function(data, group, ...) {
  total <- rowSums(data)
  keep <- total %in% total[duplicated(total)]
  strata <- factor(total[keep])
  group <- factor(group[keep])
  apply(data[keep, ], 2, function(item) mantelhaen.test(table(group, item, strata)))
}"""


def draw_exam(
    rng: np.random.Generator,
    shape: tuple[int, int],
    models: Sequence[str] = ("3PLM",),
    with_score: bool = False,
) -> Arguments:
    x, theta = inputs.draw_items(rng, shape[1], models), rng.normal(size=shape[0])
    arguments = {"x": x, "data": inputs.draw_responses(rng, x, theta)}
    return arguments | {"score": theta} if with_score else arguments


def draw_adaptive_test(rng: np.random.Generator) -> Arguments:
    x = inputs.draw_items(rng, 300)
    return {"x": x, "data": inputs.mask_adaptively(rng, x, rng.normal(size=10_000))}


def draw_m2_arguments(rng: np.random.Generator, shape: tuple[int, int]) -> Arguments:
    arguments = draw_exam(rng, shape)
    return {"fit": arguments["x"], "data": arguments["data"]}


def draw_groups(
    rng: np.random.Generator, shape: tuple[int, int], with_omissions: bool = False
) -> Arguments:
    data = draw_exam(rng, shape)["data"]
    if with_omissions:
        data = inputs.mask_at_random(rng, data)
    return {"data": data, "group": rng.integers(2, size=shape[0]), "focal_name": 1}


def draw_fits(rng: np.random.Generator) -> Arguments:
    data = draw_exam(rng, SHAPES["usual"], ("2PLM",))["data"]
    fit_model = partial(pyirtq.est_irt, data=data, cats=2, se=False, verbose=False)
    return {"fits": [fit_model(model=model, accelerate=True) for model in ("1PLM", "2PLM")]}


def compute_eigenvalues(**arguments: Any) -> object:
    """The simulation runs when the eigenvalues are first read."""
    return pyirtq.compute_q3(**arguments).eigenvalues


def prepare_python_mirt(function: str, arguments: Arguments) -> Callable[[], object]:
    import mirt
    from mirt.diagnostics.itemfit import compute_itemfit
    from mirt.diagnostics.personfit import compute_personfit
    from mirt.models import ThreeParameterLogistic

    x, data = arguments.get("x", arguments.get("fit")), arguments["data"]
    a, b, g = (x[f"par.{k}"].to_numpy() for k in (1, 2, 3))
    model = ThreeParameterLogistic(len(a))
    model.set_parameters(discrimination=a, difficulty=b, guessing=g)
    model._is_fitted = True

    def get_theta() -> np.ndarray:
        if "score" in arguments:
            return np.reshape(arguments["score"], (-1, 1))
        return np.reshape(mirt.fscores(model, data, method="WLE").theta, (-1, 1))

    def compute_reliability() -> object:
        scores = mirt.fscores(model, data)
        errors = scores.standard_error
        empirical = mirt.empirical_rxx(model, scores.theta, "posterior_variance", errors)
        return mirt.marginal_rxx(model), empirical

    return {
        "compute_person_fit": lambda: compute_personfit(model, data, get_theta()),
        "compute_residual_fit": lambda: compute_itemfit(
            model, data, ["infit", "outfit"], theta=get_theta()
        ),
        "compute_q3": lambda: mirt.Q3(model, data, get_theta()),
        "compute_m2": lambda: mirt.compute_m2(model, data),
        "compute_reliability": compute_reliability,
    }[function]


def make_peers(function: str) -> dict[str, RPeer | PythonPeer]:
    code = f"function(model, theta, ...) {MIRT_CALLS[function]}"
    python_name = "PyPI mirt, no RMSD" if function == "compute_residual_fit" else "PyPI mirt"
    return {
        "R mirt": RPeer("mirt", code, setup=MIRT_SETUP),
        python_name: PythonPeer("mirt", partial(prepare_python_mirt, function)),
    }


def make_jobs() -> Iterator[Job]:
    residual_checks = ("compute_person_fit", "compute_residual_fit", "compute_q3")
    for size, shape in SHAPES.items():
        words, is_usual = f"{shape[0]:,} × {shape[1]}", size == "usual"
        makers = {
            **dict.fromkeys(residual_checks, partial(draw_exam, shape=shape, with_score=True)),
            "compute_reliability": partial(draw_exam, shape=shape),
            "compute_m2": partial(draw_m2_arguments, shape=shape),
        }
        for function, make in makers.items():
            variant = "3PL, given abilities" if function in residual_checks else "3PL"
            yield Job(
                function, size, words, make, variant, make_peers(function) if is_usual else {}
            )
        peers = {"R mantelhaen.test": RPeer("stats", MANTELHAEN_TEST)} if is_usual else {}
        yield Job(
            "compute_mantel_haenszel", size, words, partial(draw_groups, shape=shape), "", peers
        )

    words, make = "20,000 × 60", partial(draw_exam, shape=SHAPES["usual"])
    for function in residual_checks:
        python_peer = {name: peer for name, peer in make_peers(function).items() if "PyPI" in name}
        yield Job(function, "usual", words, make, "3PL, WL", python_peer)
        yield Job(function, "usual", "10,000 × 300", draw_adaptive_test, "adaptive")
    yield Job("compute_q3", "usual", words, make, "with eigenvalues", run=compute_eigenvalues)
    make = partial(draw_groups, shape=SHAPES["usual"], with_omissions=True)
    yield Job("compute_mantel_haenszel", "usual", words, make, "omissions")
    yield Job(
        "compare_fits", "usual", words, draw_fits, run=lambda fits: pyirtq.compare_fits(*fits)
    )
