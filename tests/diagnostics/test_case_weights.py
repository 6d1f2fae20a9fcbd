import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import pyirtq
from pyirtq import InputError, compute_m2, compute_q3, compute_reliability, compute_residual_fit
from tests.diagnostics.exams import apply_design, draw_exam

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")

ITEMS, DATA, THETA = draw_exam(0, 400, 12)
COUNTS = np.random.default_rng(0).integers(0, 4, 400)
SURVEY_WEIGHTS = (COUNTS + 0.5) / (COUNTS + 0.5).mean()
OPTIONS = {"model": ITEMS["model"], "cats": ITEMS["cats"], "se": False, "verbose": False}


def fit_model(data, **options):
    return pyirtq.est_irt(data=data, MaxE=5, **OPTIONS, **options)


def assert_same_checks(weighted, repeated):
    assert_frame_equal(compute_residual_fit(**weighted), compute_residual_fit(**repeated))
    assert_frame_equal(compute_q3(**weighted).q3, compute_q3(**repeated).q3)
    actual, expected = compute_reliability(**weighted), compute_reliability(**repeated)
    assert_frame_equal(actual.by_group, expected.by_group)
    assert_frame_equal(actual.conditional, expected.conditional)


@pytest.mark.parametrize("design", ["complete", "booklets"])
def test_whole_weights_of_a_fit_equal_repeated_rows(design):
    data = apply_design(design, ITEMS, DATA)
    weighted, repeated = fit_model(data, case_weights=COUNTS), fit_model(data.repeat(COUNTS, 0))
    assert_same_checks({"x": weighted}, {"x": repeated})
    assert compute_m2(weighted).statistic == pytest.approx(compute_m2(repeated).statistic)
    test_items = pyirtq.sx2_fit if design == "complete" else pyirtq.sx2_by_booklet
    assert_frame_equal(test_items(weighted).fit_stat, test_items(repeated).fit_stat)


def test_the_weights_of_groups_equal_repeated_rows():
    options = OPTIONS | {name: [list(OPTIONS[name])] * 2 for name in ("model", "cats")}
    options |= {"item_id": [list(ITEMS["id"])] * 2, "MaxE": 5}
    groups, counts = np.split(DATA, [150]), np.split(COUNTS, [150])
    weighted = pyirtq.est_mg(data=groups, case_weights=counts, **options)
    repeated = pyirtq.est_mg(
        data=list(map(np.repeat, groups, counts, [0, 0], strict=True)), **options
    )
    assert_same_checks({"x": weighted}, {"x": repeated})
    assert_frame_equal(pyirtq.sx2_fit(weighted).fit_stat, pyirtq.sx2_fit(repeated).fit_stat)


def test_weights_apply_to_item_metadata_with_sparse_responses():
    items, data, _ = draw_exam(1, 1500, 150, ("2PLM",))
    data, counts = apply_design("sparse", items, data), np.arange(1500) % 3 + 1
    assert_same_checks(
        {"x": items, "data": data, "case_weights": counts},
        {"x": items, "data": data.repeat(counts, 0)},
    )


def test_survey_weights_count_as_their_effective_sample_size():
    table = compute_residual_fit(fit_model(DATA, case_weights=SURVEY_WEIGHTS))
    assert (table["n"] == round(400**2 / (SURVEY_WEIGHTS**2).sum())).all()
    assert not table["flag"].any()
    eigenvalues = compute_q3(ITEMS, DATA, case_weights=1000.1 * SURVEY_WEIGHTS).eigenvalues
    np.testing.assert_allclose(eigenvalues["observed"], eigenvalues["expected"], rtol=0.1)


@pytest.mark.parametrize("check", [compute_m2, pyirtq.sx2_fit, pyirtq.sx2_by_booklet])
def test_chi_square_tests_refuse_survey_weights(check):
    with pytest.raises(InputError, match="not whole numbers"):
        check(fit_model(DATA, case_weights=SURVEY_WEIGHTS))


def test_fits_with_different_weights_are_not_compared():
    with pytest.raises(InputError, match="different `case_weights`"):
        pyirtq.compare_fits(fit_model(DATA), fit_model(DATA, case_weights=[0.5, 1.5] * 200))


def test_a_saved_fit_needs_its_weights_again(tmp_path):
    fit = fit_model(DATA, case_weights=SURVEY_WEIGHTS)
    pyirtq.write_rds(fit, tmp_path / "fit.rds")
    saved = pyirtq.read_r(tmp_path / "fit.rds")
    with pytest.raises(InputError, match="a saved fit does not hold"):
        compute_residual_fit(saved)
    assert_same_checks({"x": saved, "case_weights": SURVEY_WEIGHTS}, {"x": fit})
