"""What the model checks share: any item model, long data, and fits as `x`."""

import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq.responses import sparse
from tests.diagnostics.exams import apply_design, draw_exam
from tests.irt.conftest import register_toy_models  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")

ITEMS, DATA, THETA = draw_exam(0, 2500, 90)
GROUP = np.arange(len(DATA)) % 2
CHECKS = {
    "person fit": lambda data: pyirtq.compute_person_fit(ITEMS, data),
    "residual fit": lambda data: pyirtq.compute_residual_fit(ITEMS, data, group=GROUP),
    "q3": lambda data: pyirtq.compute_q3(ITEMS, data).q3,
    "eigenvalues": lambda data: pyirtq.compute_q3(ITEMS, data, score=THETA).eigenvalues,
    "m2": lambda data: pd.DataFrame([dict(pyirtq.compute_m2(ITEMS, data))]),
    "reliability": lambda data: pyirtq.compute_reliability(ITEMS, data).by_group,
    "dif": lambda data: pyirtq.compute_mantel_haenszel(data, GROUP, 1, purify=True).dif_stat,
}


@pytest.mark.parametrize("name", CHECKS)
def test_long_data_gives_the_wide_result_without_expansion(name, monkeypatch):
    wide = pd.DataFrame(apply_design("sparse", ITEMS, DATA), columns=ITEMS["id"].tolist())
    long = pyirtq.LongResponses(wide.stack().dropna().reset_index(), "level_0", "level_1", 0)
    expected = CHECKS[name](wide)
    monkeypatch.setattr(sparse, "_MAX_EXPANDED_SIZE", wide.size - 1)
    pd.testing.assert_frame_equal(CHECKS[name](long), expected, check_names=False)


@pytest.mark.usefixtures("register_toy_models")
def test_registered_model_fits_its_own_data():
    items = pyirtq.shape_df(
        {"a": [1, 1.5, 2, 1.2], "b": [-1.5, -0.5, 0, 0.3]},
        {"a": [1, 1.4, 1.8], "d": [[-1, 0.5], [-1, 0, 0.5], [0, -0.5, 1]]},
        cats=[2, 2, 2, 2, 3, 4, 4],
        model=["SQUARED"] * 3 + ["2PLM"] + ["SEQ"] * 3,
    )
    pyirtq.set_seed(1)
    fit = pyirtq.est_irt(items, pyirtq.simdat(items, THETA), verbose=False)
    assert pyirtq.compute_m2(fit).p > 0.01
    assert pyirtq.compute_residual_fit(fit)["infit_z"].abs().max() < 3
    assert 0.02 < pyirtq.compute_person_fit(fit)["flag"].mean() < 0.06
    assert not pyirtq.compute_q3(fit).eigenvalues["flag"].any()
    reliability = pyirtq.compute_reliability(fit)
    assert reliability.marginal == pytest.approx(reliability.empirical, abs=0.03)


def test_fit_supplies_its_scaling_constant_and_abilities():
    fit = pyirtq.est_item(ITEMS[:8], DATA[:, :8], THETA, D=1.7, verbose=False)
    expected = pyirtq.compute_person_fit(fit.par_est, DATA[:, :8], 1.7, score=THETA)
    pd.testing.assert_frame_equal(pyirtq.compute_person_fit(fit), expected)
    with pytest.raises(pyirtq.InputError, match="supplies `data`"):
        pyirtq.compute_q3(fit, DATA[:, :8])
    with pytest.raises(pyirtq.InputError, match=r"D=1\.7"):
        pyirtq.compute_residual_fit(fit, D=1)


def test_results_survive_an_rds_file(tmp_path):
    items, data = ITEMS[:8], DATA[:300, :8]
    for result in (
        pyirtq.compute_q3(items, data),
        pyirtq.compute_m2(items, data),
        pyirtq.compute_reliability(items, data),
        pyirtq.compute_mantel_haenszel(data, GROUP[:300], 1, purify=True),
    ):
        pyirtq.write_rds(result, tmp_path / "result.rds")
        assert str(pyirtq.read_r(tmp_path / "result.rds")) == str(result)
