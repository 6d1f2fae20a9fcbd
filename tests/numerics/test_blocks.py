import multiprocessing
import os
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from pyirtq.numerics.blas import limit_blas_threads
from pyirtq.numerics.blocks import map_blocks, split_rows, sum_blocks

VALUES = np.random.default_rng(0).normal(size=(5000, 20))


def compute_gram():
    return sum_blocks(lambda rows: VALUES[rows].T @ VALUES[rows], split_rows(VALUES.shape, 2000))


def test_blocks_cover_every_row_once_in_order():
    chunks = map_blocks(lambda rows: VALUES[rows], split_rows(VALUES.shape, 777))
    np.testing.assert_array_equal(np.vstack(chunks), VALUES)


def test_a_sum_is_the_same_to_the_bit_for_any_number_of_threads():
    with threadpool_limits(1):
        expected = compute_gram()
    with threadpool_limits(3):
        np.testing.assert_array_equal(compute_gram(), expected)


def test_concurrent_calls_restore_the_blas_setting():
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        results = list(pool.map(lambda _: compute_gram(), range(12)))
        assert threadpool_info() == before
    assert all((result == results[0]).all() for result in results)


def test_an_error_in_a_block_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_blocks(lambda block: 1 / block, [1, 2, 0, 3])


def test_the_error_is_that_of_the_first_block_that_fails():
    with threadpool_limits(3), pytest.raises(ValueError, match="'a'"):
        map_blocks(int, ["1", *"abcdefgh"])


def test_map_blocks_can_be_nested():
    with threadpool_limits(2):
        assert map_blocks(lambda n: sum_blocks(abs, range(n)), [10, 20, 30]) == [45, 190, 435]


def test_a_nested_queue_releases_its_data_while_the_worker_is_busy():
    both_busy = threading.Barrier(2, timeout=30)

    def is_freed(_):
        both_busy.wait()
        data = np.ones(3)
        reference = weakref.ref(data)
        map_blocks(data.item, range(3))
        del data
        freed = reference() is None
        both_busy.wait()
        return freed

    with threadpool_limits(2):
        assert all(map_blocks(is_freed, range(2)))


def exit_with_gram():
    raise SystemExit(0 if np.allclose(compute_gram(), VALUES.T @ VALUES) else 1)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_its_parents_threads():
    compute_gram()
    child = multiprocessing.get_context("fork").Process(target=exit_with_gram, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_blas_is_restored_when_the_last_call_ends_on_another_thread():
    before = [library["num_threads"] for library in threadpool_info()]
    first, second = limit_blas_threads(), limit_blas_threads()
    with ThreadPoolExecutor(1) as first_pool, ThreadPoolExecutor(1) as second_pool:
        first_pool.submit(first.__enter__).result()
        second_pool.submit(second.__enter__).result()
        first_pool.submit(first.__exit__, None, None, None).result()
        second_pool.submit(second.__exit__, None, None, None).result()
        assert [library["num_threads"] for library in threadpool_info()] == before


@pytest.mark.parametrize(("value", "expected"), [("1", 1), ("3,2", 3), ("", None), ("0", None)])
def test_the_environment_limits_the_threads_if_no_blas_is_visible(monkeypatch, value, expected):
    monkeypatch.setattr("pyirtq.numerics.blas._find_libraries", lambda: ([], []))
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    with limit_blas_threads() as thread_count:
        assert thread_count == (expected or os.process_cpu_count())
