"""Prior distributions of item parameters."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pyirtq.core.checks import check_bool, check_choice, check_float_array, check_settings
from pyirtq.core.errors import InputError
from pyirtq.core.types import Floats

SLOPE_PRIOR: Mapping[str, Any] = {"dist": "lnorm", "params": (0, 0.5)}
THRESHOLD_PRIOR: Mapping[str, Any] = {"dist": "norm", "params": (0, 1)}
GUESSING_PRIOR: Mapping[str, Any] = {"dist": "beta", "params": (5, 16)}


@dataclass(frozen=True)
class Prior(ABC):
    """A distribution with two parameters, in the order of R's `dnorm`, `dlnorm` and `dbeta`."""

    first: float
    second: float

    name: ClassVar[str]
    support: ClassVar[tuple[float, float]]

    @abstractmethod
    def compute_derivatives(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the unnormalized log density, its derivative and its negative second one."""

    def as_component(self) -> dict[str, Any]:
        """Return the prior in the format of the argument `aprior`."""
        return {"dist": self.name, "params": np.array([self.first, self.second])}


class _Normal(Prior):
    name, support = "norm", (-math.inf, math.inf)

    def compute_derivatives(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        precision = np.full_like(x, self.second) ** -2
        gradient = (self.first - x) * precision
        return (x - self.first) * gradient / 2, gradient, precision


class _LogNormal(Prior):
    name, support = "lnorm", (0, math.inf)

    def compute_derivatives(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        log_x = np.log(x)
        value, gradient, precision = _Normal(self.first, self.second).compute_derivatives(log_x)
        return value - log_x, (gradient - 1) / x, (precision + gradient - 1) / x**2


class _Beta(Prior):
    name, support = "beta", (0, 1)

    def compute_derivatives(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        complement = 1 - x
        first_term, second_term = (self.first - 1) / x, (self.second - 1) / complement
        value = (self.first - 1) * np.log(x) + (self.second - 1) * np.log(complement)
        return value, first_term - second_term, first_term / x + second_term / complement


_DISTRIBUTIONS: dict[str, type[Prior]] = {"norm": _Normal, "lnorm": _LogNormal, "beta": _Beta}


def parse_prior_option(use: bool, prior: object, name: str) -> Prior | None:
    """Return the prior of a pair of arguments such as `use_aprior` and `aprior`."""
    if not check_bool(use, f"use_{name}"):
        return None
    settings = check_settings(prior, name, ("dist", "params"))
    dist = check_choice(settings.get("dist"), f"{name}['dist']", list(_DISTRIBUTIONS))
    first, second = check_float_array(
        settings.get("params"), f"{name}['params']", length=2
    ).tolist()
    if second <= 0 or (dist == "beta" and first <= 0):
        expected = "two positive shapes" if dist == "beta" else "a mean and a positive SD"
        raise InputError(t"`{name}['params']` is ({first:g}, {second:g}); give {expected}.")
    return _DISTRIBUTIONS[dist](first, second)
