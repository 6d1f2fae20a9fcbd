"""The validated options of the M-step."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pyirtq.calibration.priors import Prior, parse_prior_option
from pyirtq.core.checks import check_bool, check_float, check_int, check_settings
from pyirtq.irt.models import ONE_PL, PARTIAL_CREDIT, ItemModel

CONTROL: Mapping[str, float] = {"eval.max": 500, "iter.max": 200, "x.tol": 1e-4}

_IGNORED_NLMINB_KEYS = (
    *("trace", "abs.tol", "rel.tol", "xf.tol", "sing.tol"),
    *("step.min", "step.max", "scale.init", "diff.g"),
)
_MIN_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Constraints:
    """The fixed parameter values of the estimated items."""

    slopes: dict[ItemModel, float]
    guessing: float | None


@dataclass(frozen=True)
class Priors:
    """The priors in use."""

    slope: Prior | None
    """Of D a."""
    thresholds: Prior | None
    guessing: Prior | None

    def as_components(self) -> dict[str, Any]:
        """Return the result components `aprior`, `bprior` and `gprior`."""
        priors = {"aprior": self.slope, "bprior": self.thresholds, "gprior": self.guessing}
        return {name: prior and prior.as_component() for name, prior in priors.items()}


@dataclass(frozen=True)
class Control:
    """The stopping rule of an M-step."""

    tolerance: float
    max_iterations: int


@dataclass(frozen=True)
class MStepOptions:
    """The constraints, priors and stopping rule of an M-step."""

    constraints: Constraints
    priors: Priors
    control: Control


def parse_constraints(
    fix_a_1pl: bool,
    fix_a_gpcm: bool,
    fix_g: bool,
    a_val_1pl: float,
    a_val_gpcm: float,
    g_val: float,
    estimate_variance: bool = False,
) -> Constraints:
    """Validate the arguments that fix slopes and guessing parameters."""
    slopes: dict[ItemModel, float] = {}
    if check_bool(fix_a_1pl, "fix_a_1pl") or estimate_variance:
        slopes[ONE_PL] = check_float(a_val_1pl, "a_val_1pl", above=0)
    if check_bool(fix_a_gpcm, "fix_a_gpcm") or estimate_variance:
        slopes[PARTIAL_CREDIT] = check_float(a_val_gpcm, "a_val_gpcm", above=0)
    if check_bool(fix_g, "fix_g"):
        return Constraints(slopes, check_float(g_val, "g_val", minimum=0, below=1))
    return Constraints(slopes, None)


def parse_priors(
    use_aprior: bool,
    use_bprior: bool,
    use_gprior: bool,
    aprior: object,
    bprior: object,
    gprior: object,
) -> Priors:
    """Validate the arguments that specify the priors."""
    return Priors(
        parse_prior_option(use_aprior, aprior, "aprior"),
        parse_prior_option(use_bprior, bprior, "bprior"),
        parse_prior_option(use_gprior, gprior, "gprior"),
    )


def parse_control(control: object) -> Control:
    """Validate `control`, which has the keys of R's `nlminb`."""
    settings = {
        **CONTROL,
        **check_settings(control, "control", (*CONTROL, *_IGNORED_NLMINB_KEYS)),
    }
    limits = (
        check_int(settings[key], f"control[{key!r}]", minimum=1) for key in ("eval.max", "iter.max")
    )
    tolerance = check_float(settings["x.tol"], "control['x.tol']", minimum=0)
    # `nlminb` converges much more tightly than a large x.tol requires, which affects the EM path.
    return Control(min(max(tolerance, _MIN_TOLERANCE), CONTROL["x.tol"]), min(limits))
