"""Dask collections give the results and the errors of the same table in memory."""

import multiprocessing
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyirtq
from pyirtq import DataWarning, InputError
from pyirtq.calibration.partitioned import PartitionedEStep

dask = pytest.importorskip("dask")
da, dd, distributed = map(pytest.importorskip, ["dask.array", "dask.dataframe", "distributed"])

ITEMS = pyirtq.shape_df(cats=[2] * 8 + [3] * 2, model=["2PLM"] * 8 + ["GRM"] * 2, default_par=True)
BOUNDS = [0, 0, 1, 250, 250, 600]


def simulate_scores():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(600, 1)) + rng.logistic(size=(600, 10))
    scores = (latent > 0) + (latent > 1.2) * (ITEMS["cats"].to_numpy() > 2).astype(float)
    scores[rng.random(scores.shape) < 0.02] = np.nan
    return pd.DataFrame(scores, [f"p{row:03}" for row in range(600)], ITEMS["id"].tolist())


SCORES = simulate_scores()


def partition_frame(table):
    """Return `table` in uneven partitions, two of them empty."""
    chunks = [table.iloc[start:stop] for start, stop in pairwise(BOUNDS)]
    return dd.from_delayed(list(map(dask.delayed, chunks)), table.iloc[:0], verify_meta=False)


def partition_array(table):
    return da.from_array(table.to_numpy(), chunks=((0, 1, 299, 300), (4, 6)))


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster_scheduler(client):
    with dask.config.set(scheduler=client), client.as_current():
        yield


def assert_same_fit(actual, expected):
    assert (actual.niter, actual.ncase) == (expected.niter, expected.ncase)
    for name in ("estimates", "group_par", "weights"):
        pd.testing.assert_frame_equal(
            actual[name.replace("_", ".")], getattr(expected, name), rtol=0, atol=1e-6
        )
    assert_allclose(actual.covariance, expected.covariance, rtol=0, atol=1e-6)
    assert_allclose(actual.loglikelihood, expected.loglikelihood, rtol=0, atol=1e-6)


@pytest.mark.parametrize("partition", [partition_frame, partition_array])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"accelerate": True, "case_weights": np.repeat([0, 1, 2.5], 200)},
        {"fipc": True, "fix_loc": [1, 2, 3], "EmpHist": True, "Etol": 0.01},
    ],
    ids=["default", "weighted", "fipc"],
)
def test_est_irt_equals_the_fit_in_memory(partition, options):
    fit, expected = (pyirtq.est_irt(ITEMS, d, **options) for d in (partition(SCORES), SCORES))
    assert_same_fit(fit, expected)
    assert_allclose(fit.posterior_dist.compute(), expected.posterior_dist, atol=1e-6)
    assert_allclose(fit.data.compute(), SCORES)
    assert_allclose(pyirtq.est_score(fit).compute(), pyirtq.est_score(expected), atol=1e-5)


@pytest.mark.parametrize("method", ["ML", "WL", "MAP", "EAP"])
def test_est_score_returns_a_lazy_frame_with_the_labels(method):
    table = SCORES.mask(SCORES.index.to_series() == "p300", axis=0)
    with pytest.warns(DataWarning, match="1 of 600 .*p300") as warnings:
        scores, expected = (
            pyirtq.est_score(ITEMS, d, method=method) for d in (partition_frame(table), table)
        )
    assert len(warnings) == 2
    assert isinstance(scores, dd.DataFrame)
    pd.testing.assert_frame_equal(scores.compute(), expected, atol=1e-6, check_index_type=False)


def test_summed_scores_of_an_array_are_numbered_by_row():
    table = SCORES.fillna(0)
    result = pyirtq.est_score(ITEMS, partition_array(table), method="EAP.SUM")
    expected = pyirtq.est_score(ITEMS, table.to_numpy(), method="EAP.SUM")
    pd.testing.assert_frame_equal(result.est_par.compute(), expected.est_par)


@pytest.mark.usefixtures("cluster_scheduler")
@pytest.mark.parametrize("partition", [partition_frame, partition_array])
def test_ctt_equals_the_result_in_memory(partition):
    with pytest.warns(DataWarning, match="missing item responses") as warnings:
        result, expected = (pyirtq.ctt(d, rounded=False) for d in (partition(SCORES), SCORES))
    assert str(warnings[0].message) == str(warnings[1].message)
    for name in ("item", "alpha", "freq"):
        pd.testing.assert_frame_equal(result[name], expected[name], rtol=1e-12)


@pytest.mark.usefixtures("cluster_scheduler")
@pytest.mark.parametrize("value", [0.5, 9])
@pytest.mark.parametrize(
    "call",
    [
        pyirtq.ctt,
        lambda data: pyirtq.est_irt(ITEMS, data),
        lambda data: pyirtq.est_score(ITEMS, data),
    ],
    ids=["ctt", "est_irt", "est_score"],
)
def test_bad_cell_is_reported_with_its_row_as_in_memory(call, value):
    table = SCORES.copy()
    table.iloc[411, 3] = value
    with pytest.raises(InputError, match="examinee 412") as expected:
        call(table)
    with pytest.raises(InputError) as actual:
        call(partition_frame(table))
    assert actual.value.message == expected.value.message


@pytest.mark.usefixtures("cluster_scheduler")
def test_fit_survives_the_loss_of_a_worker(client, monkeypatch):
    compute_counts, killed = PartitionedEStep.compute_counts, []

    def kill_worker_in_third_cycle(e_step, tables):
        killed.append(None)
        if len(killed) == 3:
            address = client.who_has(distributed.futures_of(e_step.steps[-1]))[
                e_step.steps[-1].key
            ][0]
            [nanny] = [w for w in client.cluster.workers.values() if w.worker_address == address]
            [process] = [p for p in multiprocessing.active_children() if p.pid == nanny.pid]
            process.kill()
        return compute_counts(e_step, tables)

    monkeypatch.setattr(PartitionedEStep, "compute_counts", kill_worker_in_third_cycle)
    fit = pyirtq.est_irt(ITEMS, dd.from_pandas(SCORES, npartitions=4), accelerate=True)
    assert len(killed) > 3
    assert_same_fit(fit, pyirtq.est_irt(ITEMS, SCORES, accelerate=True))


def test_other_functions_refuse_dask_collections():
    frame, theta = dd.from_pandas(SCORES, npartitions=2), np.linspace(-2, 2, len(SCORES))
    for call in (
        lambda: pyirtq.irtfit(ITEMS, theta, frame),
        lambda: pyirtq.irtfit(ITEMS, da.from_array(theta), SCORES),
        lambda: pyirtq.est_mg([ITEMS] * 2, [frame] * 2),
        lambda: pyirtq.alpha_interval(frame),
        lambda: pyirtq.LongResponses(frame),
    ):
        with pytest.raises(InputError, match="is a Dask collection"):
            call()
    with pytest.raises(InputError, match="Dask Series"):
        pyirtq.ctt(frame["V1"])


def test_saved_fit_omits_the_dask_components(tmp_path):
    fit = pyirtq.est_irt(ITEMS, partition_frame(SCORES), accelerate=True)
    with pytest.warns(DataWarning, match="becomes NULL"):
        pyirtq.write_rds(fit, tmp_path / "fit.rds")
    restored = pyirtq.read_r(tmp_path / "fit.rds")
    assert restored.data is None
    assert_allclose(restored.covariance, fit.covariance)


def test_calls_in_memory_do_not_import_dask():
    script = (
        "import sys, pyirtq as p; data = p.load_lsat6(); p.ctt(data);"
        "p.est_score(p.est_irt(data=data, model='2PLM')); assert 'dask' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
