"""Limit BLAS to one thread while pyirtq computes, and restore the caller's setting afterwards.

MKL and OpenMP builds keep a setting per thread; the others keep one for the whole process. The
libraries' controllers are used directly, because threadpoolctl's own limit belongs to the thread
that set it, and the last call may end on another.
"""

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from threadpoolctl import ThreadpoolController

_Settings = list[tuple[Any, int]]
"""Libraries, each with its number of threads."""


class _LimitState:
    """The running calls. The first limits the process, and the last restores its settings."""

    lock = threading.Lock()
    call_count = 0
    allowed_thread_count = 1
    process_settings: ClassVar[_Settings] = []


def _find_libraries() -> tuple[list[Any], list[Any]]:
    """Return the loaded BLAS libraries with a setting per thread, and those with a global one."""
    return _scan_libraries(len(sys.modules))


@functools.lru_cache(maxsize=1)
def _scan_libraries(module_count: int) -> tuple[list[Any], list[Any]]:
    """`module_count` invalidates the cache, since a lazy import of SciPy loads another BLAS."""
    blas = ThreadpoolController().select(user_api="blas")
    per_thread = blas.select(internal_api="mkl", threading_layer="openmp").lib_controllers
    return per_thread, [library for library in blas.lib_controllers if library not in per_thread]


def _limit_libraries(libraries: list[Any]) -> _Settings:
    previous = [(library, library.get_num_threads()) for library in libraries]
    for library in libraries:
        library.set_num_threads(1)
    return previous


def _restore_libraries(settings: _Settings) -> None:
    for library, thread_count in settings:
        library.set_num_threads(thread_count)


def _read_thread_limit() -> int:
    """Return the environment's limit, for a BLAS that threadpoolctl cannot see (Accelerate)."""
    for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"):
        # OpenMP allows a list with one value per nesting level.
        value = os.environ.get(name, "").partition(",")[0].strip()
        if value.isdecimal() and int(value) > 0:
            return int(value)
    return os.process_cpu_count() or 1


def limit_thread_local_blas() -> _Settings:
    """Limit the libraries that have a setting per thread, and return their previous settings."""
    return _limit_libraries(_find_libraries()[0])


@contextmanager
def limit_blas_threads() -> Iterator[int]:
    """Limit BLAS to one thread, and yield the number of threads that the caller allows."""
    thread_settings = limit_thread_local_blas()
    with _LimitState.lock:
        if not _LimitState.call_count:
            _LimitState.process_settings = _limit_libraries(_find_libraries()[1])
            thread_counts = [
                thread_count for _, thread_count in thread_settings + _LimitState.process_settings
            ]
            _LimitState.allowed_thread_count = min(thread_counts or [_read_thread_limit()])
        _LimitState.call_count += 1
    try:
        yield _LimitState.allowed_thread_count
    finally:
        with _LimitState.lock:
            _LimitState.call_count -= 1
            if not _LimitState.call_count:
                _restore_libraries(_LimitState.process_settings)
        _restore_libraries(thread_settings)
