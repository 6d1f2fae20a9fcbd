"""R's default generator, the Mersenne Twister, and the draws that R builds directly on it."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
lazy from scipy.linalg.lapack import dlaswp
lazy from scipy.special import ndtri

from pyirtq.core.types import Array, Floats, Ints

DEFAULT_GENERATOR_CODE = 10403
"""The first element of `.Random.seed` for Mersenne Twister, inversion and rejection sampling."""

STATE_WORDS = 624
_DISCARDED_WORDS = 51
_MIN_UNIFORM = 0.5 / (2**32 - 1)
_DRAWS_PER_BLOCK = 2**16


class Stream:
    """A sequence of uniform numbers that equals R's after the same seed."""

    def __init__(self, bit_generator: np.random.MT19937 | None = None) -> None:
        self._bit_generator = bit_generator or np.random.MT19937()
        self._lock = threading.RLock()

    def seed(self, seed: int) -> None:
        """Set the state as R's `set.seed` does."""
        words = [seed := (69069 * seed + 1) % 2**32 for _ in range(_DISCARDED_WORDS + STATE_WORDS)]
        self.set_state(np.array([STATE_WORDS, *words[_DISCARDED_WORDS:]]))

    def get_state(self) -> Ints:
        """Return the position and the 624 words, as in R's `.Random.seed[-1]`."""
        with self._lock:
            state = self._bit_generator.state["state"]
        return np.array([state["pos"], *state["key"].view(np.int32)])

    def set_state(self, state: Array) -> None:
        """Set a `state` in the format of `get_state`."""
        with self._lock:
            self._bit_generator.state = {
                "bit_generator": "MT19937",
                "state": {"key": state[1:].astype(np.uint32), "pos": int(state[0])},
            }

    @contextmanager
    def preserve_state(self) -> Iterator[None]:
        """Restore the current state at the end of a `with` block."""
        state = self.get_state()
        try:
            yield
        finally:
            self.set_state(state)

    def draw_uniforms(self, count: int) -> Floats:
        """Draw `count` numbers from the open interval (0, 1)."""
        return self._draw_in_blocks(lambda size: _to_uniform(self._draw_words(size)), count)

    def draw_normals(self, count: int) -> Floats:
        """Draw `count` standard normal numbers by inversion."""

        def draw_block(size: int) -> Floats:
            # One uniform number is too coarse for the tails, so R combines two.
            words = self._draw_words(2 * size)
            return np.asarray(ndtri(((words[::2] >> 5) + _to_uniform(words[1::2])) * 2.0**-27))

        return self._draw_in_blocks(draw_block, count)

    def draw_indices(self, size: int, count: int) -> Ints:
        """Draw `count` independent indices below `size`, by R's rejection sampling."""
        accepted: list[Ints] = [np.empty(0, dtype=np.int64)]
        with self._lock:
            # No round draws more candidates than are still needed, so the stream stays R's.
            while count:
                candidates = self._draw_candidates(size, min(count, _DRAWS_PER_BLOCK))
                accepted.append(candidates.compress(candidates < size))
                count -= len(accepted[-1])
        return np.concatenate(accepted)

    def draw_distinct_indices(self, size: int, count: int) -> Ints:
        """Draw `count` indices below `size` without replacement."""
        positions: list[Ints] = [np.empty(0, dtype=np.int64)]
        remaining = size
        with self._lock:
            while needed := remaining - (size - count):
                same_bit_length_count = remaining - (1 << (remaining - 1).bit_length()) // 2
                # In a batch this short, only a few hundred acceptances depend on earlier ones.
                batch_size = min(needed, same_bit_length_count, 16 * math.isqrt(remaining))
                candidates = self._draw_candidates(remaining, batch_size)
                positions.append(_select_below_decreasing_limit(candidates, remaining))
                remaining -= len(positions[-1])
        return _swap_remove(np.concatenate(positions), size)

    @contextmanager
    def acquire_lock(self) -> Iterator[Stream]:
        """Lock this stream, and yield one on the same generator for the caller's threads."""
        with self._lock:
            yield Stream(self._bit_generator)

    def _draw_words(self, count: int) -> Ints:
        return self._bit_generator.random_raw(count).view(np.int64)

    def _draw_candidates(self, size: int, count: int) -> Ints:
        """Draw `count` numbers with the bit length of `size` − 1, 16 bits from each word."""
        bit_count = (size - 1).bit_length()
        chunk_count = bit_count // 16 + 1
        chunks = self._draw_words(count * chunk_count) >> 16
        candidates = chunks[::chunk_count]
        for chunk_index in range(1, chunk_count):
            candidates = candidates << 16 | chunks[chunk_index::chunk_count]
        return candidates & (1 << bit_count) - 1

    def _draw_in_blocks(self, draw_block: Callable[[int], Floats], count: int) -> Floats:
        values = np.empty(count)
        with self._lock:
            for start in range(0, count, _DRAWS_PER_BLOCK):
                block = values[start : start + _DRAWS_PER_BLOCK]
                block[:] = draw_block(len(block))
        return values


def _to_uniform(words: Array) -> Floats:
    values: Floats = words * 2.0**-32
    return np.maximum(values, _MIN_UNIFORM, out=values)


def _select_below_decreasing_limit(candidates: Ints, limit: int) -> Ints:
    """Return the `candidates` that are accepted if each acceptance lowers `limit` by one."""
    accepted_mask = candidates <= limit - len(candidates)
    undecided = np.flatnonzero(accepted_mask != (candidates < limit))
    margins = limit - candidates[undecided] - accepted_mask.cumsum()[undecided]
    accepted_indices: list[int] = []
    for index, margin in zip(undecided.tolist(), margins.tolist(), strict=True):
        if margin > len(accepted_indices):
            accepted_indices.append(index)
    accepted_mask[accepted_indices] = True
    return candidates.compress(accepted_mask)


def _swap_remove(positions: Ints, size: int) -> Ints:
    """Remove `positions` in turn from range(`size`), each replaced by the last element."""
    if not len(positions):
        return positions
    # On the reversed range this is a series of row swaps, which LAPACK does in one call.
    reversed_range = np.arange(size - 1.0, -1, -1)[:, None]
    pivots = np.ravel(size - 1 - positions).astype(np.int32)
    swapped = dlaswp(reversed_range, pivots, overwrite_a=True)
    return np.asarray(swapped[: len(positions), 0], dtype=np.int64)


STREAM = Stream()
"""The stream that `set_seed` seeds. NumPy's global state is never changed."""
