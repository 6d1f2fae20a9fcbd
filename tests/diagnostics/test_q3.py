import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyirtq import ResultWarning, compute_q3, est_irt
from tests.diagnostics.exams import apply_design, draw_exam


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
@pytest.mark.parametrize("design", ["complete", "booklets", "routing"])
@pytest.mark.parametrize(("person_count", "item_count"), [(60, 20), (200, 60), (5000, 6)])
def test_flagged_pairs_hold_their_level(design, person_count, item_count):
    exam_count, flagged_count = 600 // max(item_count, 20), 0
    for seed in range(exam_count):
        items, data, _ = draw_exam(seed, person_count, item_count)
        pairs = compute_q3(items, apply_design(design, items, data)).flagged_pairs
        flagged_count += len({*pairs["item_1"], *pairs["item_2"]})
    assert flagged_count <= 0.05 * exam_count * item_count


def test_dependent_pair_is_flagged():
    items, data, _ = draw_exam(0, 600, 20, ("2PLM",))
    data[:250, 7] = data[:250, 2]
    result = compute_q3(est_irt(items, data, se=False, verbose=False))
    assert result.flagged_pairs[["item_1", "item_2"]].to_numpy().tolist() == [["V3", "V8"]]
    assert result.adjusted.loc["V3", "V8"] == result.q3.loc["V8", "V3"] - result.mean


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
@pytest.mark.parametrize(("design", "item_count"), [("booklets", 12), ("sparse", 150)])
def test_q3_is_the_pairwise_correlation_of_residuals(design, item_count):
    items, data, theta = draw_exam(1, 3000, item_count, ("2PLM",))
    data, theta[:5] = apply_design(design, items, data), np.nan
    p = 1 / (1 + np.exp(-items["par.1"].to_numpy() * (theta[:, None] - items["par.2"].to_numpy())))
    expected = pd.DataFrame(data - p).corr(min_periods=20)
    assert_allclose(compute_q3(items, data, score=theta).q3, expected, atol=1e-10)


@pytest.mark.parametrize("design", ["complete", "booklets"])
@pytest.mark.parametrize(("correlation", "flags"), [(1, 0), (0.5, 1)])
def test_eigenvalues_count_the_extra_dimensions(design, correlation, flags):
    items, data, _ = draw_exam(2, 1500, 24, ("2PLM",), correlation=correlation)
    fit = est_irt(items, apply_design(design, items, data), se=False, verbose=False)
    assert compute_q3(fit).eigenvalues["flag"].sum() == flags


@pytest.mark.parametrize("uses_true_abilities", [False, True])
def test_simulated_eigenvalues_match_the_model(uses_true_abilities):
    deviations = []
    for seed in range(10):
        items, data, theta = draw_exam(seed, 300, 10)
        table = compute_q3(items, data, score=theta if uses_true_abilities else None).eigenvalues
        deviations.append(table["observed"] - table["expected"])
    assert_allclose(np.mean(deviations, axis=0), 0, atol=0.04)


@pytest.mark.parametrize(("shape", "reason"), [((200, 2), "3 items"), ((10, 6), "fewer than 20")])
def test_small_input_gives_na_with_the_reason(shape, reason):
    items, data, _ = draw_exam(3, *shape)
    with pytest.warns(ResultWarning, match=reason):
        result = compute_q3(items, data)
    assert result.q3.isna().all(axis=None)
    assert result.flagged_pairs.empty
    assert result.eigenvalues["observed"].isna().all()
