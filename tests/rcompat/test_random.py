import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyirtq import InputError, rbeta, rbinom, rnorm, runif, sample, set_seed
from pyirtq.parity.calls import Call, run_in_python, run_in_r
from pyirtq.parity.comparer import Rules, compare_outcomes

SEEDS = st.integers(-(2**31) + 1, 2**31 - 1)


@given(SEEDS, st.integers(0, 700))
def test_draws_in_two_calls_equal_draws_in_one(seed, first_count):
    set_seed(seed)
    expected = rnorm(700)
    set_seed(seed)
    np.testing.assert_array_equal(
        np.concatenate([rnorm(first_count), rnorm(700 - first_count)]), expected
    )


@given(SEEDS, st.integers(1, 300))
def test_full_sample_is_a_permutation(seed, size):
    set_seed(seed)
    assert sorted(sample(size)) == list(range(1, size + 1))


@pytest.mark.parametrize(("population", "size"), [(1, 1), (9, 0), (700, 700), (70_000, 9000)])
def test_sample_equals_sequential_swap_removal(population, size):
    set_seed(population)
    remaining, expected = list(range(1, population + 1)), []
    for _ in range(size):
        index = sample(len(remaining), 1, replace=True)[0] - 1
        expected.append(remaining[index])
        remaining[index] = remaining[-1]
        remaining.pop()
    next_number = runif(1)

    set_seed(population)
    assert sample(population, size).tolist() == expected
    assert runif(1) == next_number


def test_draws_do_not_depend_on_block_boundaries():
    set_seed(5)
    expected = rnorm(150_000)
    set_seed(5)
    np.testing.assert_array_equal(np.concatenate([rnorm(50_000) for _ in range(3)]), expected)


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: rbinom(5, 100, 0.5), "not ported"),
        (lambda: sample(300, 5, True, np.ones(300)), "not ported"),
        (lambda: rbeta(5, 2, 3, ncp=0), "not ported"),
        (lambda: rbeta(5, [2, 0], 3), "shape1"),
        (lambda: runif(10**12), "at most"),
        (lambda: runif(2, min=3, max=1), "swap"),
        (lambda: rnorm(2, sd=-1), "`sd` is -1"),
        (lambda: set_seed([10407, 624, *range(624)]), "default generator"),
        (lambda: set_seed(1.5), "whole number"),
    ],
)
def test_invalid_call_does_not_advance_the_stream(draw, cause):
    set_seed(1)
    with pytest.raises(InputError, match=cause):
        draw()
    assert runif(1) == pytest.approx(0.26550866)


def test_numpy_global_state_is_unchanged():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    set_seed(3)
    rnorm(10)
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.r
@pytest.mark.parametrize("seed", range(25))
def test_random_sequence_of_draws_matches_r(r, seed):
    rng = np.random.default_rng(seed)
    population = int(rng.integers(2, 200))
    weights = rng.integers(1, 4, population)
    draws = Call(
        "list",
        (
            Call("rnorm", (50, rng.normal(size=3), [1, 0, 2])),
            Call("sample", (int(rng.integers(60, 10 ** rng.integers(2, 10))), 60)),
            Call("rbinom", (300, rng.integers(0, 59, 7), rng.random(5))),
            Call("sample", (population, 40, True, weights)),
            Call("sample", (population,), {"prob": weights}),
            Call("sample", (int(rng.integers(1, 5000)),)),
            Call("rbeta", (200, *np.exp(rng.normal(size=2) * 2))),
            Call("rbeta", (60, [0.4, 1, 3, 3, 0.01], [1, 3, 0.4])),
            Call("rlnorm", (20, rng.normal(size=3), [0.2, 0])),
            Call("rlogis", (20, rng.normal(size=3), [2, 0])),
            Call("runif", (5,)),
        ),
    )
    findings = compare_outcomes(
        run_in_python(draws, seed), run_in_r(draws, r, seed), Rules("exact")
    )
    assert [finding.agrees for finding in findings] == [True] * 11


@pytest.mark.r
def test_draws_continue_from_a_saved_random_seed(r):
    state, expected = r.call("function() { set.seed(4); runif(7); list(.Random.seed, runif(700)) }")
    set_seed(state)
    np.testing.assert_array_equal(runif(700), expected)
