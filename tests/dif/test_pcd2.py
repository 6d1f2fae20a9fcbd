import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import pyirtq
from r_reference.inputs.dif import insert_missing, replace_values
from tests.dif.helpers import get_table, make_seeded_study, run_analysis


def compute_by_definition(sample, variance):
    nodes = np.linspace(-6, 6, 49)
    curves = pyirtq.drm(nodes, *(sample.x[f"par.{k}"] for k in (1, 2, 3)))
    correct, wrong = sample.data == 1, sample.data == 0
    log_joint = correct @ np.log(curves.T) + wrong @ np.log1p(-curves.T)
    posterior = special.softmax(log_joint + stats.norm.logpdf(nodes, 0, variance**0.5), axis=1)
    n, r = posterior.T @ (correct | wrong), posterior.T @ correct
    terms = np.divide((r - n * curves) ** 2, n, out=np.zeros_like(n), where=n > 0)
    return terms.sum(axis=0) / (correct | wrong).sum(axis=0)


@pytest.mark.parametrize(
    ("n_items", "missing_proportion", "variance"),
    [(8, 0, 1), (40, 0.95, 1), (8, 0.2, 0.01), (2000, 0, 1)],
    ids=["complete", "sparse", "nodes without mass", "underflowing likelihood"],
)
def test_d2_follows_its_definition(n_items, missing_proportion, variance):
    sample = make_seeded_study(300, [2] * n_items)
    sample.data = insert_missing(sample.data, missing_proportion)
    actual = get_table(run_analysis("pcd2", sample, group_var=variance))
    assert_allclose(actual["pcd2"], compute_by_definition(sample, variance), rtol=1e-8)


def test_min_resp_removes_items_from_the_posteriors():
    sample = make_seeded_study(100, [2] * 5)
    with pytest.warns(pyirtq.DataWarning, match="item 'I5'"):
        actual = get_table(
            run_analysis(
                "pcd2", sample, data=replace_values(sample.data, np.s_[30:, 4], np.nan), min_resp=31
            )
        )
    assert actual["N"].tolist() == [100, 100, 100, 100, 0]
    without = get_table(run_analysis("pcd2", sample, x=sample.x[:4], data=sample.data[:, :4]))
    assert_allclose(actual["pcd2"], [*without["pcd2"], np.nan])


@pytest.mark.filterwarnings("error")
def test_min_resp_that_every_item_meets_is_silent():
    assert (
        get_table(run_analysis("pcd2", make_seeded_study(100, [2] * 5), min_resp=100))["N"]
        .eq(100)
        .all()
    )


def test_an_item_on_the_critical_value_is_flagged():
    sample = make_seeded_study(100, [2] * 5)
    statistics = get_table(run_analysis("pcd2", sample))["pcd2"]
    assert (
        run_analysis("pcd2", sample, crit_val=statistics.max()).no_purify.ipd_item
        == statistics.argmax() + 1
    )
