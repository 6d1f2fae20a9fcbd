"""The options of `est_score`, validated once for every function that estimates abilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pyirtq.core.calls import is_argument_passed
from pyirtq.core.checks import check_bool, check_choice, check_float, check_int, check_interval
from pyirtq.core.config import get_config
from pyirtq.core.errors import PyirtqWarning, warn
from pyirtq.core.types import TableLike, VectorLike
from pyirtq.irt.parse import get_ability_moments, parse_normal_prior, parse_prior
from pyirtq.irt.quadrature import Quadrature

Method = Literal["ML", "MLF", "WL", "MAP", "EAP", "EAP.SUM", "INV.TCC"]

METHODS: tuple[Method, ...] = get_args(Method)
PATTERN_METHODS: tuple[Method, ...] = ("ML", "MLF", "WL", "MAP", "EAP")
SUM_METHODS: tuple[Method, ...] = ("EAP.SUM", "INV.TCC")

DEFAULT_NQUAD = 41
_BAYESIAN_METHODS = ("MAP", "EAP", "EAP.SUM")
_STANDARD_NORMAL = (0.0, 1.0)
_STANDARD_NORMAL_TOLERANCE = 0.02
_MIN_PERSONS_FOR_NCORE = 5000


@dataclass(frozen=True, eq=False)
class ScoringOptions:
    """The validated arguments of `est_score`."""

    method: Method
    range: tuple[float, float]
    norm_prior: tuple[float, float]
    prior: Quadrature
    """R's quadrature for EAP and EAP.SUM."""
    has_fitted_prior: bool
    """Whether the method uses a `norm_prior` that a fit supplied."""
    refine_prior: bool
    """Whether a finer quadrature of `norm_prior` replaces `prior` where that is inaccurate."""
    fence_a: float
    fence_b: tuple[float, float]
    tol: float
    max_iter: int
    se: bool
    stval_opt: int
    intpol: bool
    range_tcc: tuple[float, float]


def parse_scoring_options(
    method: str = "ML",
    *,
    x: object = None,
    range: VectorLike = (-5, 5),
    norm_prior: VectorLike = None,
    nquad: int | None = None,
    weights: TableLike = None,
    fence_a: float = 3.0,
    fence_b: VectorLike = None,
    tol: float = 1e-4,
    max_iter: int = 100,
    se: bool = True,
    stval_opt: int = 1,
    intpol: bool = True,
    range_tcc: VectorLike = (-7, 7),
    methods: Sequence[Method] = METHODS,
    within: str = "",
) -> ScoringOptions:
    """Validate the options of `est_score`. Call it on the caller's thread: it reads `r_defaults`.

    `norm_prior` and `nquad` are None unless the user passed them (see `get_if_passed`); the
    prior then comes from a fitted `x`, and the quadrature from the items. `methods` are the valid
    methods, and `within` is the name of the dict argument that holds the options, if any.
    """

    def qualify_name(option: str) -> str:
        return f"{within}[{option!r}]" if within else option

    r_defaults = get_config()["r_defaults"]
    method = check_choice(method, qualify_name("method"), methods)
    limits = check_interval(range, qualify_name("range"))
    if norm_prior is None:
        moments = _STANDARD_NORMAL if r_defaults else _get_default_prior(x)
    else:
        moments = parse_normal_prior(norm_prior, qualify_name("norm_prior"))
    weights = weights if method.startswith("EAP") else None
    uses_default_prior = method in _BAYESIAN_METHODS and norm_prior is None and weights is None
    return ScoringOptions(
        method=method,
        range=limits,
        norm_prior=moments,
        prior=parse_prior(weights, moments, DEFAULT_NQUAD if nquad is None else nquad),
        has_fitted_prior=uses_default_prior and moments != _STANDARD_NORMAL,
        refine_prior=nquad is None and weights is None and not r_defaults,
        fence_a=check_float(fence_a, qualify_name("fence_a"), above=0),
        fence_b=limits if fence_b is None else check_interval(fence_b, qualify_name("fence_b")),
        tol=check_float(tol, qualify_name("tol"), above=0),
        max_iter=check_int(max_iter, qualify_name("max_iter"), minimum=1),
        se=check_bool(se, qualify_name("se")),
        stval_opt=check_int(stval_opt, qualify_name("stval_opt"), minimum=1, maximum=3),
        intpol=check_bool(intpol, qualify_name("intpol")),
        range_tcc=check_interval(range_tcc, qualify_name("range_tcc")),
    )


def get_if_passed[T](name: str, value: T) -> T | None:
    """Return `value` if the running public call was passed the argument `name`, else None."""
    return value if is_argument_passed(name) else None


def get_fitted_moments(x: object) -> tuple[float, float]:
    """Return the mean and SD of the ability distribution that `x` supplies, else 0 and 1."""
    return get_ability_moments(x) or _STANDARD_NORMAL


def _get_default_prior(x: object) -> tuple[float, float]:
    """Return the fitted moments of `x`, or exactly 0 and 1 if they are close to these."""
    mean, sd = get_fitted_moments(x)
    is_standard = max(abs(mean), abs(sd - 1)) <= _STANDARD_NORMAL_TOLERANCE
    return _STANDARD_NORMAL if is_standard or sd == 0 else (mean, sd)


def check_ncore(ncore: int, n_persons: int) -> None:
    """Validate `ncore`, which has no effect, and warn for the `n_persons` at which R warns."""
    if check_int(ncore, "ncore", minimum=1) > 1 and n_persons < _MIN_PERSONS_FOR_NCORE:
        warn(t"`ncore` has no effect; OMP_NUM_THREADS sets the number of threads.", PyirtqWarning)
