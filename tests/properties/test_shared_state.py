"""A call depends on its arguments only, and preserves the caller's settings."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from pyirtq.parity.comparer import Rules, compare_values
from pyirtq.rbridge.decode import from_r
from pyirtq.rbridge.encode import to_r
from tests.properties.valid_calls import call_function, load_valid_calls

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")

RANDOM_FUNCTIONS = (
    *("rbeta", "rbinom", "rlnorm", "rlogis", "rnorm", "runif"),
    *("run_mst", "sample", "set_seed", "simdat"),
)
DETERMINISTIC_CALLS = [
    n for n in load_valid_calls() if not n.startswith(("plot", *RANDOM_FUNCTIONS))
]

PER_EXAMINEE_ARGUMENTS = ("data", "score", "se", "group", "booklet", "covariates")
PER_EXAMINEE_COMPONENTS = (
    "data",
    "score",
    "booklet",
    "scored",
    "posterior.dist",
    "individual.info",
    "est.par",
)
CALLS_WITH_EXAMINEES = [
    name
    for name, arguments in load_valid_calls().items()
    if "data" in arguments and name not in ("est_mg", "llike_score")
]


def find_differences(first, second, tolerance="exact", skip=()):
    rules = Rules(tolerance, skip=(*skip, *getattr(first, "models_in_r", ())))
    return [f for f in compare_values(from_r(to_r(first)), to_r(second), rules) if not f.agrees]


def select_rows(value, order):
    if isinstance(value, pd.DataFrame):
        return value.iloc[order].reset_index(drop=True)
    return np.asarray(value)[order]


def get_blas_thread_counts():
    return [library["num_threads"] for library in threadpool_info()]


@pytest.mark.parametrize("name", load_valid_calls())
def test_call_preserves_numpy_and_blas_settings(name):
    def get_settings():
        return (
            pickle.dumps(np.random.get_bit_generator().state),
            np.geterr(),
            get_blas_thread_counts(),
        )

    with threadpool_limits(2):
        before = get_settings()
        call_function(name, load_valid_calls()[name])
        assert get_settings() == before


def test_concurrent_calls_match_sequential_calls():
    def run_call(name):
        return call_function(name, load_valid_calls()[name])

    sequential, threads = (
        {name: run_call(name) for name in DETERMINISTIC_CALLS},
        get_blas_thread_counts(),
    )
    names = [name for name in DETERMINISTIC_CALLS for _ in range(3)]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(run_call, names))
    assert [
        n
        for n, actual in zip(names, results, strict=True)
        if find_differences(actual, sequential[n])
    ] == []
    assert get_blas_thread_counts() == threads


@pytest.mark.parametrize("name", CALLS_WITH_EXAMINEES)
def test_result_is_invariant_to_examinee_order(name):
    arguments = load_valid_calls()[name]
    order = np.random.default_rng(1).permutation(len(arguments["data"]))
    # Booklets are listed as they first appear, so the first two examinees stay.
    order = np.concatenate([[0, 1], order[order > 1]])
    permuted = {
        key: select_rows(arguments[key], order)
        for key in PER_EXAMINEE_ARGUMENTS
        if key in arguments
    }
    expected, shuffled = call_function(name, arguments), call_function(name, arguments | permuted)
    if name.startswith(("est_score", "compute_person_fit")) and isinstance(expected, pd.DataFrame):
        expected = expected.iloc[order]
    assert find_differences(shuffled, expected, "optimum", PER_EXAMINEE_COMPONENTS) == []
