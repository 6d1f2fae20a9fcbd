"""The options that control the EM cycles and the standard errors."""

from dataclasses import dataclass

from pyirtq.core.calls import is_argument_passed
from pyirtq.core.checks import check_bool, check_float, check_int, check_str
from pyirtq.core.config import get_config
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value


@dataclass(frozen=True)
class Schedule:
    """When the EM cycles stop, and what is computed afterwards."""

    tolerance: float
    max_cycles: int
    fipc_method: str | None
    accelerate: bool
    verifies_convergence: bool
    """Whether to continue past R's stopping rule if that stops far from the maximum."""
    computes_standard_errors: bool
    verifies_standard_errors: bool
    """Whether to replace R's standard errors where they are inaccurate."""
    verbose: bool


def parse_schedule(
    Etol: float, MaxE: int, fipc: bool, fipc_method: str, se: bool, verbose: bool, accelerate: bool
) -> Schedule:
    """Return the checked options of the running `est_irt` or `est_mg` call."""
    method = check_str(fipc_method, "fipc_method") if check_bool(fipc, "fipc") else None
    # The comparison is case-sensitive because R runs MEM for "oem".
    if method not in (None, "MEM", "OEM"):
        raise InputError(t"`fipc_method` is {format_value(method)}; choose 'MEM' or 'OEM'.")
    is_iterative = method != "OEM"
    corrects_defaults = is_iterative and not get_config()["r_defaults"]
    has_stopping_rule = is_argument_passed("Etol") or is_argument_passed("MaxE")
    return Schedule(
        tolerance=check_float(Etol, "Etol", minimum=0),
        max_cycles=check_int(MaxE, "MaxE", minimum=1) if is_iterative else 1,
        fipc_method=method,
        accelerate=check_bool(accelerate, "accelerate"),
        verifies_convergence=corrects_defaults and not has_stopping_rule,
        computes_standard_errors=check_bool(se, "se"),
        verifies_standard_errors=corrects_defaults,
        verbose=check_bool(verbose, "verbose"),
    )
