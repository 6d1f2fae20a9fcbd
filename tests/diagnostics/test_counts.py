import numpy as np
import pytest

from pyirtq.diagnostics.counts import count_in_runs, transpose_in_order


@pytest.mark.parametrize("layout", "CF")
def test_a_table_of_several_blocks_is_counted_run_by_run(layout):
    rng = np.random.default_rng(1)
    codes = np.array(rng.integers(-1, 3, (60_000, 25)), dtype=np.int8, order=layout)
    order, totals = rng.permutation(60_000)[:50_000], np.array([0, 20_000, 0, 29_999, 1, 0])
    runs = np.split(np.maximum(codes[order], 0), np.cumsum(totals)[:-1])
    expected = np.array([(run[..., None] == np.arange(3)).sum(axis=0) for run in runs])
    counts = count_in_runs(transpose_in_order(codes, order), totals, cats=3)
    np.testing.assert_array_equal(counts, expected.swapaxes(0, 1))
