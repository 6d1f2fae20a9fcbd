"""Loops over blocks of rows, on threads.

The blocks depend on the data alone, their results are returned in order, and BLAS runs on one
thread inside them. So no result depends on how many threads there are. Their number is the
caller's BLAS setting, which `OMP_NUM_THREADS` or `threadpoolctl` controls.
"""

import functools
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np

from pyirtq.numerics.blas import limit_blas_threads, limit_thread_local_blas

ELEMENTS_PER_BLOCK = 2**17
"""One megabyte of floats, which fits in a core's L2 cache."""

_RESULTS_PER_THREAD = 4
_UFUNC_BUFFER_SIZE = 1024
"""NumPy copies a broadcast operand whose rows are shorter than its buffer, at 3 times the cost."""


def split_rows(shape: tuple[int, ...], max_elements: int = ELEMENTS_PER_BLOCK) -> list[slice]:
    """Split the rows of a (rows, columns) table into blocks of about `max_elements` elements."""
    row_count, row_width = shape
    step = max(max_elements // max(row_width, 1), 1)
    if 0 < row_count <= step:
        return [slice(0, row_count)]
    return [slice(start, min(start + step, row_count)) for start in range(0, row_count, step)]


def map_blocks[Block, T](function: Callable[[Block], T], blocks: Sequence[Block]) -> list[T]:
    """Return `function` applied to each block, in the order of `blocks`."""
    with limit_blas_threads() as thread_count:
        if len(blocks) == 1:
            with np.errstate(all="ignore"):
                return [function(blocks[0])]
        return _TaskQueue(function, blocks).run(thread_count)


def sum_blocks[Block, T](function: Callable[[Block], T], blocks: Sequence[Block]) -> T:
    """Return the sum of `function` over one or more `blocks`, keeping few results in memory."""
    with limit_blas_threads() as thread_count:
        size = _RESULTS_PER_THREAD * thread_count
        queues = (
            _TaskQueue(function, blocks[index : index + size])
            for index in range(0, len(blocks), size)
        )
        return functools.reduce(
            add_results, chain.from_iterable(queue.run(thread_count) for queue in queues)
        )


def add_results(total: Any, term: Any) -> Any:
    """Return the sum of two arrays or numbers, or of two tuples or named tuples of them."""
    if not isinstance(total, tuple):
        return total + term
    return getattr(total, "_make", tuple)(map(add_results, total, term, strict=True))


class _TaskQueue[Block, T]:
    """Blocks that the calling thread and the pool's workers process until none is left.

    The caller never waits for a worker to start, so a busy pool is no slower than one thread,
    and a block may run a nested queue.
    """

    def __init__(self, function: Callable[[Block], T], blocks: Sequence[Block]) -> None:
        self._function = function
        self._pending = deque(enumerate(blocks))
        self._results: dict[int, T] = {}
        self._errors: dict[int, Exception] = {}

    def run(self, thread_count: int) -> list[T]:
        worker_count = min(thread_count, len(self._pending)) - 1
        futures = [
            _get_pool(thread_count - 1, os.getpid()).submit(self._process_blocks)
            for _ in range(worker_count)
        ]
        try:
            self._process_blocks()
        finally:
            self._pending.clear()
        for future in futures:
            if not future.cancel():
                future.result()
        # A cancelled task stays queued while the pool is busy, and must not keep the data alive.
        del self._function
        if self._errors:
            # Raise the error of the first failed block, as without threads.
            raise self._errors[min(self._errors)]
        return [self._results.pop(index) for index in range(len(self._results))]

    def _process_blocks(self) -> None:
        with np.errstate(all="ignore"):
            np.setbufsize(_UFUNC_BUFFER_SIZE)  # Leaving `errstate` restores it.
            while not self._errors:
                try:
                    index, block = self._pending.popleft()
                except IndexError:
                    return
                try:
                    self._results[index] = self._function(block)
                except Exception as error:
                    self._errors[index] = error


@functools.cache
def _get_pool(worker_count: int, process_id: int) -> ThreadPoolExecutor:
    """Return the pool of `process_id`; a forked child inherits no threads."""
    return ThreadPoolExecutor(worker_count, "pyirtq-block", initializer=limit_thread_local_blas)
