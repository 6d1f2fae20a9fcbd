"""A model that is only defined and registered works in the public functions."""

import ast
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

import pyirtq
from pyirtq.irt.models import MODELS

pytestmark = pytest.mark.usefixtures("register_toy_models")

PARAMETERS = ["par.1", "par.2", "par.3", "par.4"]
THETA = np.random.default_rng(1).standard_normal(4000)


@pytest.fixture
def items():
    return pyirtq.shape_df(
        {"a": [1, 1.5, 2, 1.2], "b": [-1.5, -0.5, 0, 0.3]},
        {"a": [1, 1.4, 1.8], "d": [[-1, 0.5], [-1, 0, 0.5], [0, -0.5, 1]]},
        cats=[2, 2, 2, 2, 3, 4, 4],
        model=["SQUARED"] * 3 + ["2PLM"] + ["SEQ"] * 3,
    )


@pytest.fixture
def data(items):
    pyirtq.set_seed(1)
    return pyirtq.simdat(items, THETA)


def test_simulated_scores_follow_the_model(items):
    pyirtq.set_seed(1)
    scores = pyirtq.simdat(items, np.zeros(20_000))
    assert scores[:, 2].mean() == pytest.approx(0.25, abs=0.01)
    expected = [1 / 2, 1 / 2 / (1 + np.exp(0.9))]
    assert_allclose([(scores[:, 6] == score).mean() for score in (0, 1)], expected, atol=0.01)


@pytest.mark.parametrize("function", ["est_irt", "est_item"])
def test_calibration_recovers_the_parameters(items, data, function):
    known_abilities = {"score": THETA} if function == "est_item" else {}
    fit = getattr(pyirtq, function)(
        data=data, model=items["model"], cats=items["cats"], verbose=False, **known_abilities
    )
    z = ((fit.par_est[PARAMETERS] - items[PARAMETERS]) / fit.se_est[PARAMETERS]).to_numpy()
    z = z[items[PARAMETERS].notna()]
    assert fit.par_est["model"].tolist() == items["model"].tolist()
    assert abs(z).max() < 3.5
    assert 0.5 < np.sqrt(np.mean(z**2)) < 1.5


def test_ml_scores_maximize_the_likelihood(items):
    scores = [1, 1, 0, 0, 2, 1, 2]

    def compute_deviance(theta):
        tables = pyirtq.traceline(items, theta).prob_cats.values()
        return -sum(np.log(prob.iloc[0, k]) for prob, k in zip(tables, scores, strict=True))

    actual = pyirtq.est_score(items, [scores], method="ML")["est.theta"].item()
    assert actual == pytest.approx(minimize_scalar(compute_deviance, (-1, 1)).x, abs=1e-4)


@pytest.mark.parametrize("method", ["WL", "MAP", "EAP"])
def test_scores_correlate_with_the_abilities(items, data, method):
    estimates = pyirtq.est_score(items, data[:500], method=method)["est.theta"]
    assert np.corrcoef(estimates, THETA[:500])[0, 1] > 0.8


def test_linking_recovers_the_constants(items):
    new = items.assign(**{"par.1": items["par.1"] * 2})
    new[PARAMETERS[1:]] = (items[PARAMETERS[1:]] - 1) / 2
    linked = pyirtq.link(new, items, "haebara")
    assert_allclose([linked.A, linked.B], [2, 1])


def test_only_models_and_foreign_formats_compare_model_names():
    root = Path(pyirtq.__file__).parent
    exempt = ("irt/models/", "io/vendors/", "parity/differences/")
    sources = {
        path.relative_to(root).as_posix(): path.read_text("utf-8") for path in root.rglob("*.py")
    }
    comparisons = [
        f"{name}:{node.lineno}"
        for name, source in sources.items()
        if not name.startswith(exempt) and any(f'"{model}"' in source for model in MODELS)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Compare)
        and any(isinstance(leaf, ast.Constant) and leaf.value in MODELS for leaf in ast.walk(node))
    ]
    assert comparisons == []
