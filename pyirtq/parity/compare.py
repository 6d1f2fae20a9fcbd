"""`compare_with_r` and `compare`: one call in pyirtq against a live R or a saved result."""

import inspect
import math
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import pyirtq
from pyirtq.core.calls import format_call_text, public
from pyirtq.core.checks import MAX_INT, check_float, check_increasing, check_int
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, format_values
from pyirtq.core.tables import to_table
from pyirtq.core.types import VectorLike
from pyirtq.io.r_files import load_r_file, to_python
from pyirtq.io.result_classes import get_function_for_class
from pyirtq.io.source import PathLike, check_input_file
from pyirtq.irt.item_table import to_item_frame
from pyirtq.parity.calls import (
    PORTED,
    Call,
    convert_integers_to_floats,
    run_in_python,
    run_in_r,
    wrap_file_call,
)
from pyirtq.parity.comparer import Finding, compare_values, make_rules, matches_component
from pyirtq.parity.comparison import Comparison, make_comparison
from pyirtq.parity.diagnosis import Diagnosis, diagnose_call, diagnose_saved_result
from pyirtq.parity.levels import find_level_changes
from pyirtq.parity.records import RECORDED_SETTINGS, CallContext
from pyirtq.parity.versions import get_r_versions, hash_content, hash_file
from pyirtq.rbridge.decode import from_r
from pyirtq.rbridge.session import get_shared_session, parse_version
from pyirtq.rcompat.stream import STREAM
from pyirtq.responses.long import LongResponses

_RANDOM_FUNCTIONS = (
    *("rbeta", "rbinom", "rlnorm", "rlogis", "rnorm", "runif", "sample"),
    *("run_mst", "simdat"),
)
_FUNCTIONS_WITHOUT_VALUES = (
    "run_flexmirt",
    "set_seed",
    *(name for name in PORTED if "plot" in name),
)
_OPTION_LIST_ARGUMENTS = ("control", "final_score", "route_score")
_TABLE_ARGUMENTS = ("dat", "data", "module", "prob", "response", "route_map", "weights")
_DISTINCTIVE_KEYS = (
    ("est_score", {"est.theta"}),
    ("est_score", {"score.table"}),
    ("covirt", {"cov", "se"}),
    ("ctt_distr", {"distr", "omit"}),
    ("meanKappa", {"meankappa"}),
    ("pcd2", {"no_purify", "crit.val"}),
    ("reval_mst", {"eval.tb"}),
    ("sx2_fit", {"exp_freq"}),
)
"""Keys that identify the function of a result without an R class."""


@public
def compare_with_r(
    function: str | Callable[..., Any],
    /,
    *args: Any,
    cuts: VectorLike = None,
    tolerance: str | None = None,
    seed: int = 1,
    time_limit: float | None = None,
    **arguments: Any,
) -> Comparison:
    """Run one call in a live R and in pyirtq, and compare the results.

    Needs R 4.5 or later, rpy2 and the R package (irtQ or eatPrep); otherwise `RUnavailableError`
    says what to install. If the results differ, the call is repeated under `r_defaults`, and the
    verdict says whether that reproduces R and how far R's default is off.

    Parameters
    ----------
    function : str or function
        A ported function, by its name in R or in pyirtq.
    *args, **arguments
        Its arguments. They are sent to R as data.
    cuts : vector, optional
        Cut scores. A comparison of scores or calibrations then lists who changes level.
    tolerance : {"exact", "formula", "optimum", "calibration", "iteration"}, optional
        By default the class that suits the function.
    seed : int
        Set on both sides before a function that draws random numbers.
    time_limit : float, optional
        The seconds that R may take to start, and then for the call. After that R is terminated
        and `TimeoutError` is raised. By default there is no limit; Ctrl-C terminates R as well.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from pyirtq import compare_with_r, load_lsat6
    >>> compare_with_r("est_irt", data=load_lsat6(), model="2PLM", cats=2).agrees  # doctest: +SKIP
    True
    """
    call = _make_call(function, args, arguments)
    cut_scores = _parse_cuts(cuts)
    seed = check_int(seed, "seed", minimum=-MAX_INT)
    call_seed = seed if call.function in _RANDOM_FUNCTIONS else None
    timeout = check_time_limit(time_limit)
    session = get_shared_session()
    with tempfile.TemporaryDirectory() as directory, STREAM.preserve_state():
        tree = wrap_file_call(call, Path(directory))
        reply = run_in_r(tree, session, call_seed, timeout)
        result = run_in_python(tree, call_seed)
        if result.error is not None and reply.error is not None:
            raise InputError(
                t"Both sides reject this call. {result.error} (R: {reply.error.strip()})"
            )
        versions = get_r_versions(session, call.packages)
        diagnosis = diagnose_call(
            call,
            result,
            reply,
            make_rules(call.function, result.value, tolerance),
            lambda: run_in_python(tree, call_seed),
            parse_version(versions.get(PORTED[call.function][0], "")),
        )
    levels = None
    if cut_scores is not None and result.error is None and reply.error is None:
        levels = find_level_changes(result.value, from_r(reply.value, results=True), cut_scores)
    subject = format_call_text(call.function, call.kwargs)
    return make_comparison(subject, diagnosis, versions, _hash_arguments(call.kwargs), levels)


@public
def compare(
    result: Any,
    saved: PathLike,
    *,
    name: str | None = None,
    cuts: VectorLike = None,
    tolerance: str | None = None,
) -> Comparison:
    """Compare a result with the one that R saved for the same call. R is not needed.

    Parameters
    ----------
    result : object
        What a pyirtq function returned.
    saved : str or path
        An .rds file, or a workspace (.rda, .RData).
    name : str, optional
        Which object, if the workspace holds several.
    cuts : vector, optional
        Cut scores. A comparison of scores or calibrations then lists who changes level.
    tolerance : {"exact", "formula", "optimum", "calibration", "iteration"}, optional
        By default the class that suits the kind of result.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import tempfile
    >>> from pyirtq import compare, ctt, load_lsat6, write_rds
    >>> scores = load_lsat6()
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     write_rds(ctt(scores[:500]), f"{directory}/half.rds")
    ...     compare(ctt(scores), f"{directory}/half.rds").agrees
    False
    """
    file = check_input_file(saved, "saved")
    content = load_r_file(file)
    r_value = content.value
    if content.is_workspace:
        r_value = _select_object(r_value.get_components(), name, file)
    function, cut_scores = _infer_function(result), _parse_cuts(cuts)
    r_result = to_python(r_value, file)
    findings = compare_values(result, r_value, make_rules(function, result, tolerance))
    if not findings:
        raise InputError(t"{file} holds nothing that can be compared: no table, vector or list.")
    if _has_different_arguments(findings):
        remark = "The two sides were run on different data or with different settings."
        diagnosis = Diagnosis(findings, remark=remark)
    else:
        context = CallContext(function, {}, result, from_r(r_value))
        diagnosis = diagnose_saved_result(findings, context)
    components = result if isinstance(result, Mapping) else {}
    hashes = {file.name: hash_file(file)}
    if "data" in components:
        hashes["data"] = hash_content(components["data"])
    call_text = components.get("call") or components.get("call.expr")
    return make_comparison(
        f"{call_text or function or type(result).__name__} and {file.name}",
        diagnosis,
        {"R": f"{content.r_version} (wrote {file.name})"},
        hashes,
        None if cut_scores is None else find_level_changes(result, r_result, cut_scores),
    )


def check_time_limit(time_limit: float | None) -> float:
    """Return `time_limit` in seconds; None means no limit."""
    return math.inf if time_limit is None else check_float(time_limit, "time_limit", above=0)


def _has_different_arguments(findings: Sequence[Finding]) -> bool:
    """Return whether the arguments that the results repeat differ, the labels of `data` aside."""
    return any(
        (matches_component(finding.component, "data") and finding.largest_difference > 0)
        or matches_component(finding.component, *RECORDED_SETTINGS)
        for finding in findings
        if not finding.agrees
    )


def _make_call(function: object, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
    """Return the call of `function` with every argument passed by name."""
    name = str(getattr(function, "__name__", function)).replace(".", "_")
    choices = sorted(set(PORTED) - set(_FUNCTIONS_WITHOUT_VALUES))
    if name not in choices:
        raise InputError(
            t"{format_value(name)} is not a ported function with values to compare; "
            t"choose among {format_values(choices, len(choices))}."
        )
    signature = inspect.signature(getattr(pyirtq, name))
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        raise InputError(
            t"The arguments do not match the signature of `{name}`: {error}."
        ) from None
    arguments = dict(zip(signature.parameters, args, strict=False)) | dict(kwargs)
    if "D" in signature.parameters:
        arguments = _make_scaling_constant_explicit(arguments)
    return Call(
        name, (), {key: _normalize_argument(name, key, value) for key, value in arguments.items()}
    )


def _make_scaling_constant_explicit(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return `arguments` with the `D` that the item tables in `x` carry, which R cannot read."""
    x = arguments.get("x")
    values = x if isinstance(x, list | tuple) else [x]
    if not values or not all(isinstance(value, pd.DataFrame) for value in values):
        return arguments
    tables = [to_item_frame(value, "x") for value in values]
    constants = [table.attrs["D"] for table in tables if "D" in table.attrs]
    if not constants:
        return arguments
    return arguments | {
        "x": tables if isinstance(x, list | tuple) else tables[0],
        "D": arguments.get("D", constants[0]),
    }


def _normalize_argument(function: str, argument: str, value: Any) -> Any:
    """Return `value` in a form that has the same meaning in Python and in R."""
    if argument in _OPTION_LIST_ARGUMENTS and isinstance(value, Mapping):
        return {str(key).replace("_", "."): option for key, option in value.items()}
    if isinstance(value, LongResponses):
        return value.to_wide()
    if argument == "data" and function == "est_mg" and isinstance(value, list | tuple):
        return [_normalize_argument("est_irt", argument, form) for form in value]
    is_table = argument in _TABLE_ARGUMENTS and (function, argument) != ("est_mg", "data")
    if is_table and isinstance(value, dict | list | tuple):
        table = to_table(convert_integers_to_floats(value), argument)
        return table if table.ndim == 2 else value
    return value


def _parse_cuts(cuts: Any) -> Any:
    if isinstance(cuts, Mapping) and "cuts_summary" in cuts:
        cuts = cuts["cuts_summary"]
    return None if cuts is None else check_increasing(cuts, "cuts")


def _select_object(objects: Mapping[str, Any], name: str | None, file: Path) -> Any:
    if name is None and len(objects) == 1:
        return next(iter(objects.values()))
    if name not in list(objects):
        raise InputError(t"{file} holds {format_values(objects, 20)}; pass one of them as `name`.")
    return objects[str(name)]


def _infer_function(result: Any) -> str:
    """Return the name of the function that returned `result`, or "" if it cannot be inferred."""
    if r_class := getattr(result, "r_class", None):
        return get_function_for_class(r_class)
    keys = set(result.keys()) if isinstance(result, Mapping | pd.DataFrame) else set()
    if "prob.level" in keys:
        return "cac_lee" if "true.score" in result["conditional"] else "cac_rud"
    if "par.1" in keys and "D" in getattr(result, "attrs", {}):
        return "est_irt"
    return next((name for name, required in _DISTINCTIVE_KEYS if required <= keys), "")


def _hash_arguments(arguments: Mapping[str, Any]) -> dict[str, str]:
    """Return the hashes of the files and data in `arguments`. Scalars appear in the call text."""
    hashes = {}
    for name, value in arguments.items():
        if isinstance(value, str | os.PathLike):
            if name in ("file", "x") and Path(value).is_file():
                hashes[name] = hash_file(Path(value))
        elif not pd.api.types.is_scalar(value):
            hashes[name] = hash_content(value)
    return hashes
