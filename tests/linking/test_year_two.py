"""A standard from year one, applied to a stronger cohort on a harder form."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyirtq
from pyirtq import cut_impact, equate_observed_score, link, score_table
from pyirtq.linking.fixed_anchors import make_fipc_form
from tests.linking.helpers import BASE, NEW

D = 1.702
POOL = pyirtq.shape_df(
    {"a": np.resize([0.7, 1, 1.2], 40), "b": np.linspace(-1.5, 2, 40)}, cats=2, model="2PLM"
)
BANK, FORM = POOL[:28].assign(D=D), POOL[:11:-1].reset_index(drop=True)
CUTS = [0, 0.9]


@pytest.fixture(scope="module")
def cohort():
    pyirtq.set_seed(1)
    theta = pyirtq.rnorm(4000, 0.9, 1.1)
    drifted = FORM.assign(**{"par.2": FORM["par.2"] - 0.8 * (FORM["id"] == "V20")})
    data = pyirtq.simdat(drifted, theta, D=D)
    linked = link(pyirtq.est_irt(FORM, data, D, verbose=False), BANK, purify=True)
    return linked, data, [np.mean(theta >= cut) for cut in CUTS]


def test_link_and_its_items_give_the_true_pass_rates(cohort, tmp_path):
    linked, _, expected = cohort
    pyirtq.write_rds(linked, path := tmp_path / "link.rds")
    for x in (linked, linked.rescaled, pyirtq.read_r(path), pyirtq.read_r(path).rescaled):
        assert_allclose(cut_impact(x, CUTS).cuts["share_reaching"], expected, atol=0.02)


def test_a_table_without_a_distribution_states_the_assumption():
    assert "normal, assumed" in str(cut_impact(BANK, CUTS))


def test_score_table_of_a_link_uses_the_new_group_as_prior(cohort):
    linked = cohort[0]
    items = pd.DataFrame(linked.rescaled.to_dict("list"))
    expected = score_table(items, D, method="EAP.SUM", norm_prior=linked.population.iloc[0])
    assert score_table(linked, method="EAP.SUM").equals(expected)


def test_stable_anchors_are_fixed_by_id(cohort):
    linked, data, expected = cohort
    form, fixed_ids = make_fipc_form(linked, BANK)
    assert set(BANK["id"]) & set(FORM["id"]) - set(fixed_ids) == {"V20"}
    fit = pyirtq.est_irt(form, data, fipc=True, fix_id=fixed_ids, se=False, verbose=False)
    estimates, bank = (
        table.set_index("id").loc[fixed_ids, "par.2"] for table in (fit.par_est, BANK)
    )
    assert_allclose(estimates, bank)
    assert_allclose(cut_impact(fit, CUTS).cuts["share_reaching"], expected, atol=0.02)


@pytest.mark.filterwarnings("ignore:.*parameters are not identified")
@pytest.mark.parametrize("score", [0, 1])
def test_anchor_with_a_constant_score_does_not_move_the_link(cohort, score):
    linked, data, _ = cohort
    data = np.where(FORM["id"] == "V20", score, data)
    fit = pyirtq.est_irt(FORM, data, D, verbose=False)
    for method, purify in product(("stocking-lord", "mean-mean"), (False, True)):
        with pytest.warns(pyirtq.ResultWarning, match="'V20' was removed from the link"):
            actual = link(fit, BANK, method, purify=purify)
        assert actual.anchors.query("removed")["id"].tolist() == ["V20"]
        assert_allclose([actual.A, actual.B], [linked.A, linked.B], atol=0.02)
        assert_allclose([actual.se_A, actual.se_B], [linked.se_A, linked.se_B], rtol=0.2)


def test_observed_score_equating_matches_simulated_percentile_ranks():
    pyirtq.set_seed(2)
    theta = pyirtq.rnorm(100_000, 0.5, 1.2)
    new_scores, base_scores = (pyirtq.simdat(x, theta).sum(axis=1) for x in (NEW[1:], BASE))
    ranks = [
        (np.mean(new_scores < score) + np.mean(new_scores <= score)) / 2 for score in range(11)
    ]
    expected = np.quantile(base_scores + pyirtq.runif(len(theta), -0.5, 0.5), ranks)
    table = equate_observed_score(NEW[1:], BASE, norm_prior=(0.5, 1.2))
    assert list(table) == ["sum.score", "equated.score"]
    assert_allclose(table["equated.score"], expected, atol=0.03)


def test_observed_score_equating_uses_the_new_group(cohort):
    linked = cohort[0]
    expected = equate_observed_score(linked, BANK, norm_prior=linked.population.iloc[0])
    assert equate_observed_score(linked, BANK).equals(expected)
    assert not equate_observed_score(linked, BANK, norm_prior=(0, 1)).equals(expected)


def test_a_long_form_equates_to_itself_in_both_tails():
    items = pd.concat([POOL] * 5)
    table = equate_observed_score(items, items, norm_prior=(0, 0.3))
    assert_allclose(table["equated.score"], table["sum.score"], atol=1e-6)
