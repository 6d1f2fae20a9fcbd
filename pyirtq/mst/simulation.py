"""`run_mst`: administer a multistage test to simulated or real examinees."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from pyirtq.core.calls import format_current_call, public
from pyirtq.core.checks import (
    check_bool,
    check_choice,
    check_float_array,
    check_int,
    check_positions,
    check_settings,
    make_numbered_names,
    unwrap_scalar,
)
from pyirtq.core.errors import DataWarning, InputError, PyirtqWarning, ResultWarning, warn
from pyirtq.core.printing import format_call
from pyirtq.core.progress import show_progress
from pyirtq.core.result import Result, r_key
from pyirtq.core.tables import get_row_labels
from pyirtq.core.types import Floats, Ints, TableLike, VectorLike
from pyirtq.irt.parse import check_result_size, parse_item_bank, parse_score_table, parse_theta
from pyirtq.irt.simulation import simulate_scores
from pyirtq.mst import routing
from pyirtq.mst.administration import AdministrationOptions, AdministrationResult, administer_panel
from pyirtq.mst.modules import MstPanel, parse_panel, warn_about_repeated_items
from pyirtq.mst.panel import PanelInfo
from pyirtq.rcompat.stream import STREAM
from pyirtq.responses.sparse import UNANSWERED
from pyirtq.scoring.options import ScoringOptions, parse_scoring_options

DEFAULT_SCORING: Mapping[str, Any] = frozendict(
    {
        "method": "ML",
        "range": (-5, 5),
        "norm.prior": (0, 1),
        "nquad": 41,
        "tol": 1e-4,
        "max.iter": 100,
        "fence.a": 3.0,
        "fence.b": None,
        "intpol": True,
        "range.tcc": (-7, 7),
        "max.it": 500,
    }
)
"""The defaults of `route_score` and `final_score`."""

_RULE_NAMES = {
    "bmat": "bmat (b-matching)",
    "mfi": "mfi (Maximum Fisher Information)",
    None: "cut-score based",
}


class RunMst(Result, r_class="run_mst"):
    """The paths and estimates of the examinees of a multistage test.

    Attributes
    ----------
    est_theta, se_theta : numpy.ndarray
        The final estimates and standard errors; NaN for an examinee without responses.
    theta_route, path : pandas.DataFrame
        Examinees × stages: the estimate after each stage, and the module administered in it.
    true_theta : numpy.ndarray or None
        The argument `theta`.
    panel : PanelInfo
        The stages and pathways.
    full_resp : pandas.DataFrame or None
        With `return_full_resp`, the responses, with NA for items that were not administered.
    call, D, route_method, route_score, final_score, N
        The call, its settings, and the number of examinees.
    """

    matrices_in_r = ("theta.route", "path", "full.resp")

    call: str
    est_theta: Floats = r_key("est.theta")
    se_theta: Floats = r_key("se.theta")
    theta_route: pd.DataFrame = r_key("theta.route")
    path: pd.DataFrame
    true_theta: Floats | None = r_key("true.theta")
    panel: PanelInfo
    D: float
    route_method: str | None = r_key("route.method")
    route_score: dict[str, Any] = r_key("route.score")
    final_score: dict[str, Any] = r_key("final.score")
    N: int
    full_resp: pd.DataFrame | None = r_key("full.resp")

    def to_string(self, digits: int = 3) -> str:
        """Return the design, the estimates to `digits` decimals, and the module frequencies."""
        return "\n".join(self._format_lines(check_int(digits, "digits", maximum=15)))

    def _format_lines(self, decimals: int) -> Iterator[str]:
        def format_statistics(**values: float) -> Iterator[str]:
            for name, value in values.items():
                yield f"  {name:4} : {'NA' if np.isnan(value) else f'{value:.{decimals}f}'}"

        yield f"{format_call(self.call)}\nMST Simulation Results\n{'=' * 40}\n\nPanel structure:"
        yield f"  Stages              : {self.panel.n_stage}"
        yield f"  Modules per stage   : {' - '.join(map(str, self.panel.n_module))}"
        yield f"  Valid pathways      : {len(self.panel.pathway)}"
        yield f"  Routing method      : {_RULE_NAMES[self.route_method]}"
        yield f"\nNumber of examinees : {self.N}\n\nAbility estimation:"
        yield f"  Routing method      : {self.route_score['method']}"
        yield f"  Final method        : {self.final_score['method']}"
        final = pd.Series(np.ravel(self.est_theta), dtype=float)
        yield "\nFinal ability estimates (est.theta):"
        yield from format_statistics(
            Mean=final.mean(), SD=final.std(), Min=final.min(), Max=final.max()
        )
        if self.true_theta is not None:
            errors = final - np.ravel(self.true_theta)
            yield "\nEstimation accuracy (est.theta - true.theta):"
            yield from format_statistics(Bias=errors.mean(), RMSE=(errors**2).mean() ** 0.5)
        yield "\nModule frequency by stage:"
        for stage, modules in enumerate(np.asarray(self.path).T, start=1):
            used = zip(*np.unique(modules, return_counts=True), strict=True)
            frequencies = (f"Module {m}: {n} ({100 * n / self.N:.1f}%)" for m, n in used)
            yield f"  Stage {stage}: {',  '.join(frequencies)}"
        if self.full_resp is not None:
            n_persons, n_items = self.full_resp.shape
            yield f"\nFull response matrix  : included ({n_persons} examinees x {n_items} items)"


@public
def run_mst(
    x: TableLike,
    route_map: TableLike,
    module: TableLike,
    theta: VectorLike = None,
    response: TableLike = None,
    D: float = 1,
    ini_mod: int | None = None,
    route_method: Literal["bmat", "mfi"] | None = "bmat",
    cut_score: Any = None,
    route_score: Mapping[str, Any] = DEFAULT_SCORING,
    final_score: Mapping[str, Any] = DEFAULT_SCORING,
    se: bool = True,
    missing: VectorLike = None,
    verbose: bool = True,
    return_full_resp: bool = False,
) -> RunMst:
    """Route examinees through a multistage test and score them.

    Each estimate uses all answers so far. After the same `set_seed`, the simulated responses
    and the paths are R's.

    Parameters
    ----------
    x : table
        Item metadata of the bank.
    route_map : table
        Modules × modules; see `panel_info`.
    module : table
        Items × modules, 1 where the module contains the item.
    theta : vector, optional
        True abilities. Responses are simulated from them unless `response` is given.
    response : table, optional
        Scores on the whole bank, examinees × items; only those on one's path are used.
    D : float
        The scaling constant of the item models.
    ini_mod : int, optional
        The first module, by its position within stage 1. By default one is drawn.
    route_method : {"bmat", "mfi", None}
        The next module is the one whose mean difficulty is nearest to the estimate, the one
        with the most information there, or with None the one that `cut_score` assigns.
    cut_score : list or dict, optional
        For each stage after the first, the increasing cuts between its modules; see `find_cut`. An
        estimate on a cut goes to the higher module.
    route_score, final_score : dict
        Options of `est_score` for the estimates between the stages and at the end: method,
        range, norm.prior, nquad, tol, max.iter, fence.a, fence.b, intpol, range.tcc. Omitted
        keys keep their defaults. R's max.it is accepted, but INV.TCC always reaches `tol`.
    se : bool
        Whether final standard errors are computed.
    missing : scalar, optional
        The code of a missing response in `response`, besides NA.
    verbose : bool
        Show a progress bar.
    return_full_resp : bool
        Keep the responses, with NA for the items that were not given.

    Returns
    -------
    RunMst
        The final estimates, and the path and the estimates by stage.

    Examples
    --------
    >>> import numpy as np
    >>> from pyirtq import run_mst, set_seed, shape_df
    >>> b = np.repeat([0, -1, 1], 10)
    >>> x = shape_df(par_drm={"a": [1.5] * 30, "b": b}, cats=2, model="2PLM")
    >>> module, route_map = np.repeat(np.eye(3), 10, axis=0), [[0, 1, 1], [0, 0, 0], [0, 0, 0]]
    >>> set_seed(1)
    >>> run_mst(x, route_map, module, theta=[-1.5, 1.5], route_score={"method": "EAP"}).path
       stage.1  stage.2
    0        1        2
    1        1        3
    """
    panel = parse_panel(parse_item_bank(x, D), route_map, module)
    method = None
    if route_method is not None:
        method = check_choice(route_method, "route_method", ("bmat", "mfi"))
    route_settings, route_options = _parse_scoring(route_score, "route_score", x, se=False)
    final_settings, final = _parse_scoring(final_score, "final_score", x, se=check_bool(se, "se"))
    administration = AdministrationOptions(
        _make_rule(panel, method, cut_score), route_options, final
    )
    first_stage = panel.routes.stages[0]
    first_index = None if ini_mod is None else _parse_ini_mod(ini_mod, first_stage)
    keeps_responses = check_bool(return_full_resp, "return_full_resp")
    shows_progress = check_bool(verbose, "verbose")

    with STREAM.acquire_lock():
        abilities, codes, index = _load_examinees(panel, theta, response, missing)
        first_indices = (
            STREAM.draw_indices(len(first_stage), len(codes))
            if first_index is None
            else first_index
        )
    first_modules = np.broadcast_to(first_stage[first_indices], len(codes))
    with show_progress("Routing", len(panel.routes.stages), shows_progress) as advance:
        result = administer_panel(panel, codes, first_modules, administration, advance)
    warn_about_repeated_items(panel)
    _issue_warnings(result)

    stages = pd.Index(panel.routes.stage_names)
    return RunMst(
        call=format_current_call(),
        est_theta=unwrap_scalar(result.theta[:, -1].copy()),
        se_theta=unwrap_scalar(result.se),
        theta_route=pd.DataFrame(result.theta, index, stages, copy=False),
        path=pd.DataFrame(result.path + 1, index, stages, copy=False),
        true_theta=None if abilities is None else unwrap_scalar(abilities),
        panel=panel.routes.make_info(),
        D=panel.bank.D,
        route_method=method,
        route_score=route_settings,
        final_score=final_settings,
        N=len(codes),
        full_resp=_mask_responses(panel, codes, result.path, index) if keeps_responses else None,
    )


def _parse_scoring(
    value: object, name: str, x: object, se: bool
) -> tuple[dict[str, Any], ScoringOptions]:
    """Return the settings in `value` merged with the defaults, as reported and as parsed."""
    passed = {
        key: setting
        for key, setting in check_settings(value, name, DEFAULT_SCORING).items()
        if setting is not None
    }
    settings = {**DEFAULT_SCORING, **passed}
    check_int(settings["max.it"], f"{name}['max_it']", minimum=1)
    arguments = {key.replace(".", "_"): passed[key] for key in passed if key != "max.it"}
    options = parse_scoring_options(**arguments, x=x, se=se, within=name)
    settings["norm.prior"] = options.norm_prior
    pairs = {
        key: tuple(check_float_array(value, name).tolist())
        for key, value in settings.items()
        if np.ndim(value)
    }
    return settings | pairs | {"method": options.method}, options


def _make_rule(panel: MstPanel, method: str | None, cut_score: Any) -> routing.RoutingRule:
    if method is None:
        return routing.make_cut_rule(cut_score, panel.routes)
    if cut_score is not None:
        warn(t"`cut_score` is ignored; pass route_method=None to route by it.", PyirtqWarning)
    if method == "bmat":
        return routing.make_location_rule(panel)
    return routing.make_information_rule(panel)


def _parse_ini_mod(ini_mod: int, first_stage: Ints) -> Ints:
    indices = check_positions(ini_mod, "ini_mod", len(first_stage))
    if len(indices) != 1:
        raise InputError(
            t"`ini_mod` must be one position within stage 1, or None to draw one each."
        )
    return indices


def _load_examinees(
    panel: MstPanel, theta: VectorLike, response: TableLike, missing: VectorLike
) -> tuple[Floats | None, Ints, pd.Index[Any]]:
    """Return the true abilities, the (N, J) response codes and the row labels."""
    if response is None:
        if theta is None:
            raise InputError(t"Give `theta` to simulate responses, or `response`, or both.")
        abilities = parse_theta(theta)
        check_result_size(len(abilities) * len(panel.bank), "theta")
        codes = simulate_scores(panel.bank, abilities)
        return abilities, codes, get_row_labels(theta, len(abilities))
    scores = parse_score_table(response, panel.bank, missing, "response")
    if theta is not None:
        theta = parse_theta(theta, length=len(scores.codes), allow_na=True)
    return theta, scores.codes, scores.index


def _issue_warnings(result: AdministrationResult) -> None:
    if empty_count := np.count_nonzero(result.n_answered == 0):
        warn(t"{empty_count} examinee(s) have no response on their path and get NA.", DataWarning)
    if result.has_missing_scored_zero:
        warn(t"EAP.SUM and INV.TCC count a missing response on the path as 0.", DataWarning)
    if result.table_warnings:
        warn(t"On {len(result.table_warnings)} path(s): {result.table_warnings[0]}", ResultWarning)


def _mask_responses(panel: MstPanel, codes: Ints, path: Ints, index: pd.Index[Any]) -> pd.DataFrame:
    administered_mask = np.zeros(codes.shape, dtype=bool)
    for modules in path.T:
        administered_mask |= panel.item_mask[modules]
    labels = (
        make_numbered_names("examinee.", len(codes)) if isinstance(index, pd.RangeIndex) else index
    )
    scores = np.where(administered_mask & (codes != UNANSWERED), codes, np.nan)
    return pd.DataFrame(scores, labels, panel.bank.ids, copy=False)
