"""A random call. The `draw_call(rng)` of every other module here returns one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pyirtq.parity.calls import Call


@dataclass(frozen=True)
class RandomCall:
    """A call of a ported function. It is compared by the rules of `compare_with_r`."""

    call: Call
    seed: int | None = None
    """Set on both sides before the call."""
    loose: Mapping[str, str] = field(default_factory=dict)
    skip: Sequence[str] = ()


def draw_choice[T](rng: np.random.Generator, *choices: T) -> T:
    return choices[rng.integers(len(choices))]


def draw_options(
    rng: np.random.Generator, probability: float = 0.3, **options: object
) -> dict[str, object]:
    """Return each of `options` with `probability`; the others keep their defaults."""
    return {name: value for name, value in options.items() if rng.random() < probability}
