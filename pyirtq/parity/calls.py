"""Call trees, which are evaluated in Python or in R."""

import math
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

import pyirtq
from pyirtq.core.errors import InputError, PyirtqWarning
from pyirtq.rbridge.encode import to_r
from pyirtq.rbridge.session import Reply, RSession
from pyirtq.rbridge.values import RValue, make_character_vector, make_named_list

ORIGINALS = frozendict(
    irtQ="""bind.fill bisection bring.bilog bring.flexmirt bring.mirt bring.parscale cac_lee
        cac_rud catsib covirt crdif ctt ctt_distr drm est_irt est_item est_mg est_score find_cut
        freq_score gen.weight getirt grdif info irtfit llike_score lwrc panel_info pcd2 prm rdif
        reval_mst ripd run_flexmirt run_mst score_resp shape_df shape_df_fipc simdat sx2_fit
        traceline write.flexmirt""",
    eatPrep="""computeCutsIDM computeCutsIDMMAPT computeCutsIDMOrdinal meanAgree meanKappa
        plotCutsIDM plotPopulationCuts plotPopulationCutsIDM plotWrightMap""",
    base="plot sample set.seed summary",
    stats="coef logLik rbeta rbinom rlnorm rlogis rnorm runif vcov",
)

PORTED = frozendict(
    (name.replace(".", "_"), (package, name))
    for package, names in ORIGINALS.items()
    for name in names.split()
)
"""The R package and the R name of each ported function."""

_NUMBER_PATTERN = r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?"


@dataclass(frozen=True, eq=False)
class Call:
    """A ported function or one of the `STEPS`, applied to values and to other calls."""

    function: str
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)

    def list_ported_calls(self) -> list[Call]:
        """Return the tree's calls of ported functions, outermost first."""
        children = (node for node in (*self.args, *self.kwargs.values()) if isinstance(node, Call))
        root = [self] if self.function in PORTED else []
        return root + [call for child in children for call in child.list_ported_calls()]

    @property
    def packages(self) -> set[str]:
        """The R packages that the tree needs."""
        return {PORTED[call.function][0] for call in self.list_ported_calls()}


@dataclass(frozen=True)
class Either:
    """An argument that is not data, such as a function, written once for each language."""

    python: Any
    r: str


@dataclass(frozen=True)
class CallResult:
    """The value, warnings and error message of one call in Python."""

    value: Any
    warnings: tuple[str, ...] = ()
    error: str | None = None


def _format_report_lines(result: Any, **options: Any) -> list[str]:
    report = re.sub(r"\A\nCall:\n.*?\n\n", "", result.to_string(**options), flags=re.DOTALL)
    # irtQ prints the lines of `npar.detail` only from 1.4.0 on.
    report = re.sub(r"(?m)^   - .*\n", "", report)
    return [line.rstrip() for line in report.strip("\n").splitlines()]


def _extract_numbers(lines: list[str]) -> list[float]:
    return [float(number) for line in lines for number in re.findall(_NUMBER_PATTERN, line)]


STEPS: Mapping[str, Callable[..., Any]] = frozendict(
    attribute=getattr,
    component=lambda result, key: result[key],
    list=lambda *args, **kwargs: kwargs or list(args),
    numbers_in=_extract_numbers,
    printed=_format_report_lines,
    saved=lambda path: path,
    without=lambda lines, pattern: [line for line in lines if not re.search(pattern, line)],
    written=lambda path, _: Path(path).read_text().splitlines(),
)
"""Operations on results, which evaluate.R defines for R. Their names enter the goldens' hashes."""


def wrap_file_call(call: Call, directory: Path) -> Call:
    """Return a tree with a comparable value, if `call` writes a file or reads a model from one."""
    if call.function == "write_flexmirt":
        file = directory / "parameters.txt"
        lines = Call("written", (file, replace(call, kwargs={**call.kwargs, "file": file})))
        # R writes about seven digits and pyirtq writes all, so the lines differ as text.
        return Call("numbers_in", (lines,))
    if call.function == "bring_mirt":
        return replace(call, kwargs={"x": Call("saved", (call.kwargs.get("x"),))})
    return call


def run_in_python(call: Call, seed: int | None = None) -> CallResult:
    """Evaluate `call` with pyirtq. An InputError is returned; other exceptions propagate."""
    if seed is not None:
        pyirtq.set_seed(seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PyirtqWarning)
        try:
            value, message = _evaluate_node(call), None
        except InputError as error:
            value, message = None, str(error)
    texts = (str(entry.message) for entry in caught if issubclass(entry.category, PyirtqWarning))
    return CallResult(value, tuple(texts), message)


def _evaluate_node(node: Any) -> Any:
    if isinstance(node, Either):
        return node.python
    if not isinstance(node, Call):
        return node
    function = STEPS.get(node.function) or getattr(pyirtq, node.function)
    args = [_evaluate_node(argument) for argument in node.args]
    return function(*args, **{name: _evaluate_node(value) for name, value in node.kwargs.items()})


def run_in_r(
    call: Call, session: RSession, seed: int | None = None, timeout: float = math.inf
) -> Reply:
    """Evaluate `call` in R. `timeout` bounds the start of R and the evaluation, each."""
    session.start(timeout)
    for package, name in sorted({PORTED[node.function] for node in call.list_ported_calls()}):
        session.require(package, name)
    return session.run_with_timeout(
        timeout, read_evaluator_source(), encode_tree(call), seed, _NUMBER_PATTERN
    )


def read_evaluator_source() -> str:
    """Return the source of the R function that evaluates an encoded tree."""
    return Path(__file__).with_name("evaluate.R").read_text()


def encode_tree(node: Any, argument_name: str = "") -> RValue:
    """Return the tree `node` as R data."""
    if isinstance(node, Either):
        return make_named_list({"code": make_character_vector([node.r])}, "pyirtq_code")
    if not isinstance(node, Call):
        # eatPrep names its cuts differently for the integers 1:K, so that type is kept.
        return to_r(node if argument_name == "rating_levels" else convert_integers_to_floats(node))
    package, function = PORTED.get(node.function, ("", node.function))
    names = [""] * len(node.args) + list(node.kwargs)
    arguments = list(map(encode_tree, (*node.args, *node.kwargs.values()), names, strict=True))
    components = {
        "package": make_character_vector([package]),
        "name": make_character_vector([function]),
        "arguments": RValue("list", arguments, {"names": make_character_vector(names)}),
    }
    return make_named_list(components, "pyirtq_call")


def convert_integers_to_floats(value: Any) -> Any:
    """Return `value` with doubles, as R reads literals: irtQ fails on some integer vectors."""
    if isinstance(value, dict):
        return {key: convert_integers_to_floats(element) for key, element in value.items()}
    if isinstance(value, list | tuple):
        return [convert_integers_to_floats(element) for element in value]
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "iu":
        return value.astype(float)
    return float(value) if type(value) is int else value
