from statistics import multimode

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats import inter_rater

from pyirtq import computeCutsIDM, load_rating_panel
from pyirtq.cuts import agreement
from r_reference.inputs.ratings import make_rating_table
from tests.cuts.panels import BOUNDARIES, get_stages, simulate_panel

pytestmark = pytest.mark.filterwarnings("error::pyirtq.PyirtqWarning")


def find_single_mode(ratings):
    modes = multimode(ratings[~np.isnan(ratings)])
    return modes[0] if len(modes) == 1 else np.nan


@given(st.integers(0, 999), st.integers(1, 7))
def test_modes_with_and_without_each_rater(seed, n_raters):
    items = get_stages(simulate_panel(seed, n_raters, 20, missing_fraction=0.2))
    modes = agreement.find_modes(agreement.RatingCounts.from_stages(items.T))
    np.testing.assert_array_equal(modes.single, [find_single_mode(item) for item in items])
    for rater, actual in enumerate(modes.leave_one_out):
        np.testing.assert_array_equal(
            actual, [find_single_mode(np.delete(i, rater)) for i in items]
        )


def test_kappas_match_statsmodels():
    dat = simulate_panel(1, 4, missing_fraction=0.1)
    result = computeCutsIDM(dat, BOUNDARIES)
    for pair in result.kappa_pairwise.itertuples():
        counts, _ = inter_rater.to_table(dat[[pair.Coder1, pair.Coder2]].dropna().to_numpy())
        assert counts.sum() == pair.N
        assert pair.kappa == pytest.approx(inter_rater.cohens_kappa(counts).kappa)
    counts, _ = inter_rater.aggregate_raters(get_stages(dat.dropna()))
    assert result.fleiss_kappa["kappa"].item() == pytest.approx(inter_rater.fleiss_kappa(counts))


def test_both_iccs_are_tested_on_the_df_of_the_anova():
    icc = computeCutsIDM(load_rating_panel()).icc_statistics
    assert list(icc["df2"]) == [14, 14]
    np.testing.assert_allclose(icc["p_value"], stats.f.sf(icc["f_value"], 14, 14))


def test_identical_raters_have_icc_one():
    icc = computeCutsIDM(make_rating_table([1, 2, 3, 4], *[[1, 5, 2, 4]] * 3), 2.7).icc_statistics
    assert icc[["icc", "p_value"]].to_numpy().tolist() == [[1, 0], [1, 0]]


def test_constant_raters_have_kappa_one_without_warning():
    result = computeCutsIDM(make_rating_table([1, 2, 3], [2, 2, 2], [2, 2, 2], [1, 2, 3]), 1.5)
    assert list(result.kappa_pairwise["kappa"]) == [1, 0, 0]
    assert result.rater_modal_correlations["cor_modal_all"].isna().all()


@pytest.mark.r("irr")
def test_statistics_match_irr(r):
    dat = simulate_panel(2, 5, missing_fraction=0.05)
    result, ratings = computeCutsIDM(dat, BOUNDARIES), get_stages(dat)

    def call_irr(call, *components):
        return r.call(
            f"function(x, parts) unname(unlist(irr::{call}[parts]))", ratings, list(components)
        )

    cohen = call_irr("kappa2(x[, 1:2])", "subjects", "value")
    np.testing.assert_allclose(result.kappa_pairwise[["N", "kappa"]].iloc[0], cohen)
    fleiss = call_irr("kappam.fleiss(x)", "value", "statistic")
    np.testing.assert_allclose(result.fleiss_kappa[["kappa", "statistic"]].iloc[0], fleiss)
    for actual in result.icc_statistics.itertuples():
        icc = call_irr(f"icc(x, 'twoway', '{actual.type}')", "value", "Fvalue", "lbound", "ubound")
        np.testing.assert_allclose([actual.icc, actual.f_value, actual.lbound, actual.ubound], icc)
