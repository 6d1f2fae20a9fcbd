import functools

import numpy as np
import pytest
from scipy import stats

from pyirtq import InputError, compare_fits, est_irt, est_item, est_mg
from tests.diagnostics.exams import draw_exam

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")

FIT_OPTIONS = {"se": False, "verbose": False}
_, DATA, THETA = draw_exam(0, 1000, 6, ("2PLM",))
MODELS = {
    "rasch": {"model": "1PLM", "fix_a_1pl": True},
    "1pl": {"model": "1PLM"},
    "2pl": {"model": "2PLM", "D": 1.7},
    "2pl with priors": {"model": "2PLM", "use_aprior": True},
    "2pl unconverged": {"model": "2PLM", "MaxE": 3},
    "3pl": {"model": "3PLM"},
    "fixed guessing": {"model": "3PLM", "fix_g": True},
    "first three 1pl": {"model": ["1PLM"] * 3 + ["2PLM"] * 3},
    "last four 1pl": {"model": ["2PLM"] * 2 + ["1PLM"] * 4},
    "histogram": {"model": "2PLM", "EmpHist": True, "MaxE": 20},
}


@functools.cache
def fit_model(name):
    return est_irt(data=DATA, cats=2, **MODELS[name], **FIT_OPTIONS)


@pytest.mark.parametrize(
    ("first", "second", "df"),
    [("rasch", "1pl", 1), ("2pl", "1pl", 5), ("1pl", "first three 1pl", 3), ("rasch", "2pl", 6)],
)
def test_nested_models_are_tested_in_either_order(first, second, df):
    fits = fit_model(first), fit_model(second)
    table = compare_fits(*fits)
    assert table.loc[1, "df"] == df
    difference = fits[0].loglikelihood - fits[1].loglikelihood
    assert table.loc[1, "p"] == pytest.approx(stats.chi2.sf(2 * abs(difference), df))
    assert table["bic"].tolist() == pytest.approx([fit.bic for fit in fits])


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("2pl", "3pl", "boundary"),
        ("2pl", "histogram", "boundary"),
        ("2pl", "2pl", "not nested"),
        ("1pl", "fixed guessing", "not nested"),
        ("last four 1pl", "first three 1pl", "not nested"),
        ("1pl", "2pl with priors", "priors"),
        ("fixed guessing", "3pl", "priors"),
        ("1pl", "2pl unconverged", "did not converge"),
    ],
)
def test_invalid_test_is_na_with_the_reason(first, second, reason):
    row = compare_fits(fit_model(first), fit_model(second)).iloc[1]
    assert row[["chi_square", "df", "p"]].isna().all()
    assert reason in row["note"]


def test_graded_and_partial_credit_models_are_not_nested():
    _, data, _ = draw_exam(1, 500, 5, ("GPCM",))
    fit = functools.partial(est_irt, data=data, cats=3, **FIT_OPTIONS)
    table = compare_fits(fit(model="GPCM"), fit(model="GPCM", fix_a_gpcm=True), fit(model="GRM"))
    assert table["p"].notna().tolist() == [False, True, False]


def test_groups_and_split_items_are_nested():
    def fit_groups(second_ids):
        ids, data = [list("abcdef"), list(second_ids)], [DATA[:500], DATA[500:]]
        return est_mg(data=data, model="2PLM", cats=2, item_id=ids, free_group=[2], **FIT_OPTIONS)

    table = compare_fits(fit_model("2pl"), fit_groups("abcdef"), fit_groups("abcdeF"))
    assert table["df"].tolist()[1:] == [2, 2]


def test_likelihood_ratio_holds_its_level_and_has_power():
    def compute_p(seed, model):
        _, data, _ = draw_exam(seed, 600 if model == "1PLM" else 5000, 8, (model,))
        fits = (est_irt(data=data, model=name, cats=2, **FIT_OPTIONS) for name in ("1PLM", "2PLM"))
        return compare_fits(*fits).loc[1, "p"]

    assert stats.kstest([compute_p(seed, "1PLM") for seed in range(25)], "uniform").pvalue > 0.01
    assert compute_p(0, "2PLM") < 0.001


def test_different_likelihoods_are_refused():
    other = est_irt(data=np.roll(DATA[:, :5], 1), model="2PLM", cats=2, **FIT_OPTIONS)
    with pytest.raises(InputError, match="different responses"):
        compare_fits(fit_model("1pl"), other)
    conditional = [
        est_item(data=DATA, score=THETA, model=model, cats=2, verbose=False)
        for model in ("1PLM", "2PLM")
    ]
    assert compare_fits(*conditional).loc[1, "df"] == 5
    with pytest.raises(InputError, match="not comparable"):
        compare_fits(fit_model("1pl"), conditional[0])
