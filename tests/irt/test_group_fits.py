"""Functions that take a result of `est_mg`, against separate calls for each group."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import pyirtq
from pyirtq import InputError, cut_impact, est_score, score_table, sx2_fit

ITEMS = pyirtq.shape_df(
    {"a": [1.4] * 16, "b": np.resize([-1, 0, 1, 0.5], 16)}, cats=2, model="2PLM"
)
FORMS = {"old": ITEMS[:12], "new": ITEMS[:2:-1]}


@pytest.fixture(scope="module")
def fit():
    pyirtq.set_seed(1)
    data = [
        pyirtq.simdat(form, pyirtq.rnorm(size, mean))
        for form, size, mean in zip(FORMS.values(), (900, 700), (0, 1), strict=True)
    ]
    return pyirtq.est_mg(FORMS, data, list(FORMS), D=1.2, free_group="new", verbose=False)


def select_group(table, name):
    return table[table["group"] == name].drop(columns="group").reset_index(drop=True)


def get_prior(fit, name):
    theta, weight = fit.weights[name].to_numpy().T
    mean = weight @ theta
    return mean, np.sqrt(weight @ (theta - mean) ** 2)


@pytest.mark.parametrize("name", FORMS)
def test_each_group_has_its_own_items_and_distribution(fit, name):
    items, data, prior = fit.par_est.group[name], fit.data.group[name], get_prior(fit, name)
    by_sum = est_score(items, data, method="EAP.SUM", norm_prior=prior)
    # The reference group is N(0, 1), for which S-X² keeps R's default quadrature.
    weights = None if name == "old" else fit.weights[name]
    pairs = [
        (est_score(fit, method="EAP"), est_score(items, data, method="EAP", norm_prior=prior)),
        (est_score(fit, method="EAP.SUM").est_par, by_sum.est_par),
        (est_score(fit, method="EAP.SUM").score_table, by_sum.score_table),
        (score_table(fit, cuts=0.5), score_table(items, cuts=0.5)),
        (cut_impact(fit, 0.5).cuts, cut_impact(items, 0.5, norm_prior=prior).cuts),
        (sx2_fit(fit).fit_stat, sx2_fit(items, data, weights=weights).fit_stat),
    ]
    for stacked, expected in pairs:
        assert_frame_equal(select_group(stacked, name), expected, atol=1e-6)


def test_pass_rates_recover_the_true_ones(fit):
    assert cut_impact(fit, 0).cuts["share_reaching"].tolist() == pytest.approx(
        [0.5, 0.84], abs=0.04
    )


def test_abilities_are_split_by_label_or_by_group_size(fit):
    scores = est_score(fit)
    expected = (scores["est.theta"] >= 0).groupby(scores["group"], sort=False).mean().tolist()
    for theta in (scores, scores[::-1], scores["est.theta"]):
        assert cut_impact(fit, 0, theta).cuts["share_reaching"].tolist() == pytest.approx(expected)
    with pytest.raises(InputError, match="does not match the groups 'old', 'new'"):
        cut_impact(fit, 0, scores["est.theta"][:900])


def test_saved_fit_and_results_are_restored(fit, tmp_path):
    pyirtq.write_rds(fit, path := tmp_path / "result.rds")
    assert_frame_equal(est_score(pyirtq.read_r(path), method="MAP"), est_score(fit, method="MAP"))
    for result in (cut_impact(fit, 0), sx2_fit(fit)):
        pyirtq.write_rds(result, path)
        assert str(pyirtq.read_r(path)) == str(result)


def test_examinee_labels_are_kept(fit):
    data = [pd.DataFrame(fit.data.group[name]).add_prefix(name, axis=0) for name in FORMS]
    labelled = pyirtq.est_mg(FORMS, data, free_group=2, se=False, verbose=False)
    assert est_score(labelled).index[[0, 900]].tolist() == ["old0", "new0"]


def test_other_data_are_rejected(fit):
    with pytest.raises(InputError, match="supplies `data`"):
        est_score(fit, fit.data.overall)
