import contextlib
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import brentq, minimize

import pyirtq
from pyirtq import InputError, ResultWarning, equate_true_score, link
from tests.linking.helpers import BASE, METHODS, NEW, compute_tcc, transform_items


@pytest.mark.parametrize("method", METHODS)
@given(A=st.floats(0.05, 100), B=st.floats(-500, 500))
def test_exact_constants_are_recovered(method, A, B):
    result = link(transform_items(BASE, A, B)[::-1], BASE, method, D=1.702)
    assert_allclose([result.A, result.B], [A, B], atol=1e-7)
    assert_allclose(result.rescaled[::-1].iloc[:, 3:], BASE.iloc[:, 3:], atol=1e-7)


def test_moment_methods_follow_their_formulas():
    new, base = ({"a": a, "b": b} for a, b in (([1, 2], [0, 1]), ([0.5, 0.5], [1, 3])))
    forms = [pyirtq.shape_df(items, cats=2, model="2PLM") for items in (new, base)]
    for method, constants in (("mean-mean", (3, 0.5)), ("mean-sigma", (2, 1))):
        result = link(*forms, method, min_anchors=2)
        assert pytest.approx(constants) == (result.A, result.B)


def test_stocking_lord_minimises_its_stated_criterion():
    result = link(NEW, BASE)
    theta, weight = result.weights.to_numpy().T

    def compute_criterion(constants):
        return (
            weight
            @ (compute_tcc(BASE, theta) - compute_tcc(NEW, (theta - constants[1]) / constants[0]))
            ** 2
        )

    best = minimize(
        compute_criterion, [1, 0], method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-14}
    )
    assert_allclose([result.A, result.B], best.x, atol=1e-6)
    assert "81 nodes from -4 to 4" in str(pickle.loads(pickle.dumps(result)))


def test_drifted_anchor_is_flagged_and_can_be_excluded():
    new = transform_items(BASE, 1.2, -0.4)
    new.loc[1, "par.2"] += 0.6
    assert link(new, BASE).anchors.query("flag")["id"].tolist() == ["b"]
    relinked = link(new, BASE, anchors=list("acdef"))
    assert pytest.approx((1.2, -0.4)) == (relinked.A, relinked.B)
    assert relinked.rescaled["par.2"][1] == pytest.approx(0.1 + 1.2 * 0.6)


def test_separate_calibrations_are_linked():
    pyirtq.set_seed(3)
    items = pyirtq.shape_df({"a": [1.3] * 12, "b": np.linspace(-1, 1.5, 12)}, cats=2, model="2PLM")
    base, new = (
        pyirtq.est_irt(
            data=pyirtq.simdat(items, pyirtq.rnorm(4000, *shape)), model="2PLM", se=False
        )
        for shape in ((0, 1), (0.5, 1.2))
    )
    result = link(new, base)
    assert_allclose([result.A, result.B], [1.2, 0.5], atol=0.07)


def test_uncorrelated_anchors_warn():
    with pytest.warns(ResultWarning, match="correlate only"):
        link(NEW.assign(id=list("cbadef")), BASE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"new": NEW.assign(id=list("uvwxyz"))}, "no anchor"),
        ({"new": NEW.assign(id=list("aacdef"))}, "repeats 'a'"),
        ({"new": NEW.replace("GRM", "GPCM")}, "'d' has other categories or another kind"),
        ({"new": NEW[:3].assign(**{"par.1": -1})}, "slope of 0 or less"),
        ({"anchors": ["a", "z"]}, "'z'"),
        ({"anchors": "a", "method": "mean-sigma", "min_anchors": 1}, "zero variance"),
        ({"anchors": ["a", "c"]}, "only the anchor 'a', 'c', but `min_anchors` is 3"),
        ({"purify": True, "crit_displacement": 0}, "Too few anchors are stable: removing '"),
        ({"method": "lord"}, "choose one of"),
        ({"weights": [[0, 1]]}, "one node"),
    ],
)
def test_invalid_arguments_raise_input_error(arguments, message):
    with pytest.raises(InputError, match=message):
        link(**{"new": NEW, "base": BASE, **arguments})


@pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")
@given(st.lists(st.floats(allow_nan=False), min_size=4, max_size=4), st.sampled_from(METHODS))
def test_any_parameters_give_constants_or_input_error(values, method):
    new = NEW.copy()
    new.iloc[:2, 3:5] = np.reshape(values, (2, 2))
    with contextlib.suppress(InputError):
        result = link(new, BASE, method)
        assert result.A > 0
        assert equate_true_score(result, BASE)["equated.score"].between(0, 11).all()


def test_plot_shows_the_most_displaced_anchors():
    result = link(NEW, BASE)
    most_displaced = result.anchors.loc[result.anchors["displacement"].abs().idxmax(), "id"]
    axes = pyirtq.plot(result, most=1).draw().axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == [most_displaced]
    assert len(result.plot().data) == 6


def test_form_equates_to_itself():
    table = equate_true_score(link(transform_items(BASE, 0.8, 1), BASE, D=1.7), BASE)
    assert_allclose(table["equated.score"], table["sum.score"], atol=1e-7)


def test_equated_scores_share_an_ability():
    table = equate_true_score(NEW[1:], BASE)
    for score in (1, 5, 9):
        theta = brentq(
            lambda value, score=score: compute_tcc(NEW[1:], [value]).item() - score, -10, 10
        )
        assert_allclose(
            table.iloc[score, 1:], [theta, compute_tcc(BASE, [theta]).item()], atol=1e-8
        )
    assert table["equated.score"].iloc[[0, -1]].tolist() == [0, 11]


def test_scores_below_the_guessing_sum_are_interpolated():
    new, base = (
        pyirtq.shape_df({"a": [1] * 10, "b": [0] * 10, "g": [g] * 10}, cats=2, model="3PLM")
        for g in (0.2, 0.3)
    )
    table = equate_true_score(new, base)
    assert_allclose(table["equated.score"][:4], [0, 1.5, 3, 3 + 7 / 8])
    assert table["theta"].isna().tolist() == [True] * 3 + [False] * 7 + [True]


def test_equating_rejects_another_scaling_constant():
    with pytest.raises(InputError, match=r"D=1\.7"):
        equate_true_score(link(NEW, BASE, D=1.7), BASE, D=1)
