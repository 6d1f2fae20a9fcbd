"""Ability estimates, log-likelihoods and score tables."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from pyirtq.scoring.options import METHODS, SUM_METHODS
from tools.benchmarks import inputs
from tools.benchmarks.jobs import Arguments, Job, PythonPeer

D = 1.702
THREE_PL = ("3PLM",)
METHOD_IN_MIRT = {"ML": "ML", "WL": "WLE", "MAP": "MAP", "EAP": "EAP", "EAP.SUM": "EAPsum"}


def draw_test(
    n_persons: int, n_items: int, models: Sequence[str], rng: np.random.Generator, **options: Any
) -> Arguments:
    x = inputs.draw_items(rng, n_items, models)
    data = inputs.draw_responses(rng, x, rng.normal(size=n_persons), D)
    return {"x": x, "data": np.ascontiguousarray(data), "D": D, **options}


def draw_incomplete_test(n_persons: int, rng: np.random.Generator) -> Arguments:
    arguments = draw_test(n_persons, 60, THREE_PL, rng)
    return arguments | {"data": inputs.mask_at_random(rng, arguments["data"])}


def draw_adaptive_test(n_persons: int, method: str, rng: np.random.Generator) -> Arguments:
    x = inputs.draw_items(rng, 2000)
    data = inputs.mask_adaptively(rng, x, rng.normal(size=n_persons), D=D)
    return {"x": x, "data": data, "D": D, "method": method}


def draw_mixed_items(n_items: int, rng: np.random.Generator) -> Arguments:
    return {"x": inputs.draw_items(rng, n_items, inputs.MIXED), "D": D, "cuts": [-1, 0, 1]}


def make_mirt_model(x: Any) -> Any:
    """Return the items `x` as a fitted model of PyPI's mirt."""
    import mirt

    submodels = []
    for model, items in x.groupby(x["model"].replace("2PLM", "3PLM")):
        a, *rest = items.iloc[:, 3:].fillna(0).to_numpy().T
        if model == "3PLM":
            submodel = mirt.ThreeParameterLogistic(len(a))
            values = {"difficulty": rest[0], "guessing": rest[1]}
        else:
            family = mirt.GradedResponseModel if model == "GRM" else mirt.GeneralizedPartialCredit
            submodel = family(len(a), len(rest) + 1)
            values = {"thresholds" if model == "GRM" else "steps": np.transpose(rest)}
        submodel.set_parameters(discrimination=D * a, **values)
        submodel._is_fitted = True
        submodels.append((submodel, items.index.to_numpy()))
    return submodels[0][0] if len(submodels) == 1 else mirt.MixedItemModel(submodels)


def prepare_mirt_scoring(arguments: Arguments) -> Callable[[], object]:
    import mirt

    model, data = (
        make_mirt_model(arguments["x"]),
        np.nan_to_num(arguments["data"], nan=-1).astype(int),
    )
    method = METHOD_IN_MIRT[arguments.get("method", "ML")]
    return lambda: mirt.fscores(model, data, method=method, n_quadpts=41, bounds=(-5, 5))


MIRT = {"PyPI mirt": PythonPeer("mirt", prepare_mirt_scoring)}


def make_jobs() -> Iterator[Job]:
    # R's time per examinee is constant, so the pattern methods use small samples.
    for method in METHODS:
        n_persons = 200_000 if method in SUM_METHODS else 5000
        make = partial(draw_test, n_persons, 60, inputs.MIXED, method=method)
        peers = MIRT if method in METHOD_IN_MIRT else {}
        yield Job("est_score", "usual", f"{n_persons:,} × 60", make, f"mixed, {method}", peers)
    for method in ("ML", "EAP"):
        make = partial(draw_test, 20_000, 60, THREE_PL, method=method)
        yield Job("est_score", "usual", "20,000 × 60", make, f"3PL, {method}", MIRT, "data")
        make = partial(draw_adaptive_test, 3000, method)
        yield Job("est_score", "usual", "3,000 × 30 of 2,000", make, f"sparse, {method}", MIRT)
        make = partial(draw_test, 1_000_000, 100, THREE_PL, method=method)
        yield Job("est_score", "large", "1,000,000 × 100", make, f"3PL, {method}", original=False)
    make = partial(draw_incomplete_test, 5000)
    yield Job("est_score", "usual", "5,000 × 60", make, "incomplete, ML", MIRT, "data")
    make = partial(draw_test, 300, 60, inputs.MIXED, theta=np.linspace(-4, 4, 81))
    yield Job("llike_score", "usual", "300 × 60", make, forms_of="data")
    yield Job("score_table", "large", "600 items", partial(draw_mixed_items, 600))
