import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyirtq import InputError, ResultWarning, compute_person_fit, est_score, shape_df
from tests.diagnostics.exams import apply_design, draw_exam
from tools.benchmarks import inputs


@pytest.mark.parametrize("method", ["WL", "MAP"])
def test_lz_star_equals_snijders_formula(method):
    items, data, _ = draw_exam(0, 50, 20, ("3PLM",))
    theta = est_score(items, data, D=1.7, method=method, tol=1e-10)["est.theta"].to_numpy()[:, None]
    a, b, g = (items[f"par.{index}"].to_numpy() for index in (1, 2, 3))
    logistic = 1 / (1 + np.exp(-1.7 * a * (theta - b)))
    p, slope = g + (1 - g) * logistic, 1.7 * a * (1 - g) * logistic * (1 - logistic)
    w, r = np.log(p / (1 - p)), slope / (p * (1 - p))
    information, bias = (slope * r).sum(1), (slope * r * 1.7 * a * (1 - 2 * logistic)).sum(1)
    r0 = bias / (2 * information) if method == "WL" else -theta[:, 0]
    c = (slope * w).sum(1) / information
    variance = ((w - c[:, None] * r) ** 2 * p * (1 - p)).sum(1)
    expected = (((data - p) * w).sum(1) + c * r0) / np.sqrt(variance)

    actual = compute_person_fit(items, data, 1.7, score=theta)
    assert_allclose(actual["lz_star"], expected, atol=1e-5)


@pytest.mark.parametrize("models", [("1PLM",), ("3PLM",), ("GRM",), inputs.MIXED])
@pytest.mark.parametrize("design", ["complete", "booklets", "routing"])
def test_flags_hold_their_level(models, design):
    items, data, _ = draw_exam(1, 6000, 30, models)
    result = compute_person_fit(items, apply_design(design, items, data))
    assert result["flag"].mean() < 0.06
    assert (result["p"] < 0.01).mean() < 0.014
    # On a short test of similar difficulties, as after routing, the test is conservative.
    assert design == "routing" or result["flag"].mean() > 0.035


def test_random_responding_is_detected():
    items, data, _ = draw_exam(2, 500, 60, ("2PLM",))
    result = compute_person_fit(items, np.random.default_rng(0).integers(2, size=data.shape))
    assert result["flag"].mean() > 0.9


def test_missing_responses_are_left_out():
    items, data, _ = draw_exam(3, 200, 120)
    sparse = apply_design("sparse", items, data)
    actual = compute_person_fit(items, np.nan_to_num(sparse, nan=9), missing=9)
    for person in range(3):
        mask = ~np.isnan(sparse[person])
        expected = compute_person_fit(items[mask], sparse[[person]][:, mask])
        assert_allclose(actual.iloc[person, :5].astype(float), expected.iloc[0, :5].tolist(), 1e-3)


def test_index_is_kept_and_short_patterns_are_na():
    items, data, _ = draw_exam(4, 3, 8)
    frame = pd.DataFrame(data, index=["x", "y", "z"], dtype=float)
    frame.iloc[1, 2:] = np.nan
    with pytest.warns(ResultWarning, match="NA for 1 of 3 examinees, who have fewer than 3"):
        result = compute_person_fit(items, frame)
    assert result.index.tolist() == ["x", "y", "z"]
    assert result.columns.tolist() == ["lz", "lz_star", "infit", "outfit", "p", "flag"]
    assert result.loc["y"].isna().tolist() == [True] * 5 + [False]
    with pytest.raises(InputError, match="score"):
        compute_person_fit(items, frame, score=pd.Series([0, 1, 2], index=["z", "y", "x"]))


def test_identical_items_give_na_with_the_reason():
    items = shape_df({"a": [1] * 4, "b": [0] * 4}, cats=2, model="1PLM")
    with pytest.warns(ResultWarning, match="equally likely"):
        assert compute_person_fit(items, [[1, 0, 0, 0]])["lz_star"].isna().all()
