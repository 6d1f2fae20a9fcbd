"""`reval_mst`: a panel's bias and precision by recursion, after Lim, Davey and Wells.

Shapes: S + 1 summed scores so far, P paths up to a stage, T true abilities.
"""

from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.calls import public
from pyirtq.core.checks import make_numbered_names
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.printing import format_number, format_table
from pyirtq.core.result import Result, r_key
from pyirtq.core.tables import to_frame
from pyirtq.core.types import Floats, Ints, TableLike, VectorLike
from pyirtq.irt.lord_wingersky import convolve_items, convolve_scores
from pyirtq.irt.parse import Fitted, check_result_size, parse_item_bank, parse_theta
from pyirtq.irt.quadrature import compute_mean_and_sd
from pyirtq.mst.modules import MstPanel, parse_panel, warn_about_repeated_items
from pyirtq.mst.panel import PanelInfo
from pyirtq.mst.routing import RoutingRule, make_cut_rule
from pyirtq.rcompat.rounding import round_like_r
from pyirtq.scoring.options import ScoringOptions, parse_scoring_options
from pyirtq.scoring.sum_scores import invert_tcc

MAX_PATHWAYS = 5000


class RevalMst(Result):
    """The conditional bias and precision of a multistage test.

    Attributes
    ----------
    panel_info : PanelInfo
        The stages and pathways.
    item_by_mod, item_by_path : dict
        The rows of `x` by module, and by stage and path.
    eq_theta : dict
        Per stage, the estimates as scores × paths.
    cdist_by_mod : dict
        Per theta, the score distributions as scores × modules.
    jdist_by_path : dict
        Per stage and theta, the joint probabilities as scores × paths.
    eval_tb : pandas.DataFrame
        theta, mu, sigma2, bias and csem.
    """

    matrices_in_r = ("eq.theta", "cdist.by.mod", "jdist.by.path")

    panel_info: PanelInfo = r_key("panel.info")
    item_by_mod: dict[str, pd.DataFrame] = r_key("item.by.mod")
    item_by_path: dict[str, dict[str, pd.DataFrame]] = r_key("item.by.path")
    eq_theta: dict[str, pd.DataFrame] = r_key("eq.theta")
    cdist_by_mod: dict[str, pd.DataFrame] = r_key("cdist.by.mod")
    jdist_by_path: dict[str, dict[str, Floats]] = r_key("jdist.by.path")
    eval_tb: pd.DataFrame = r_key("eval.tb")

    def to_string(self) -> str:
        """Return the table of conditional bias and precision."""
        design = "-".join(map(str, self.panel_info.n_module))
        table = format_table(self.eval_tb, digits=4, gap=2)
        return f"Bias and precision of the final estimate in a {design} panel:\n{table}"


@public
def reval_mst(
    x: TableLike,
    D: float = 1,
    route_map: TableLike = None,
    module: TableLike = None,
    cut_score: Any = None,
    theta: VectorLike = (-5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5),
    intpol: bool = True,
    range_tcc: VectorLike = (-7, 7),
    tol: float = 1e-4,
) -> RevalMst:
    """Compute a multistage test's conditional bias and standard error, without simulation.

    Examinees are routed and finally scored by the inverse test characteristic curve of their
    summed score so far. The panel needs one first module, and the modules of a stage must have
    the same maximum score.

    Parameters
    ----------
    x : table
        Item metadata of the bank.
    D : float
        The scaling constant of the item models.
    route_map : table
        Modules × modules; see `panel_info`. Required.
    module : table
        Items × modules, 1 where the module contains the item. Required.
    cut_score : list or dict
        For each stage after the first, the increasing cuts between its modules; see `find_cut`. An
        estimate on a cut goes to the higher module. Required.
    theta : vector
        The true abilities at which the panel is evaluated.
    intpol, range_tcc, tol
        As in `est_score`. Every summed score must get an estimate.

    Returns
    -------
    RevalMst
        `eval.tb` has the bias and standard error at each `theta`.

    Examples
    --------
    >>> import numpy as np
    >>> from pyirtq import reval_mst, shape_df
    >>> b = np.repeat([0, -1, 1], 10)
    >>> x = shape_df(par_drm={"a": [1.5] * 30, "b": b}, cats=2, model="2PLM")
    >>> module, route_map = np.repeat(np.eye(3), 10, axis=0), [[0, 1, 1], [0, 0, 0], [0, 0, 0]]
    >>> reval_mst(x, 1, route_map, module, cut_score=[0], theta=[-1, 0, 1])
    Bias and precision of the final estimate in a 1-2 panel:
      theta         mu  sigma2       bias    csem
         -1  -1.017991  0.1381  -0.017991  0.3717
          0  -0.001748  0.1009  -0.001748  0.3176
          1   1.022818  0.1327   0.022818  0.3643
    """
    panel = parse_panel(parse_item_bank(x, D), route_map, module)
    rule = make_cut_rule(cut_score, panel.routes)
    abilities = parse_theta(theta)
    options = parse_scoring_options("INV.TCC", intpol=intpol, range_tcc=range_tcc, tol=tol)
    _check_design(panel, len(abilities))
    warn_about_repeated_items(panel)

    by_item = panel.bank.categories.split(panel.bank.compute_probabilities(abilities))
    by_module = [
        convolve_items(by_item[j] for j in np.flatnonzero(item_mask))
        for item_mask in panel.item_mask
    ]
    estimates = [_tabulate_estimates(panel, paths, options) for paths in panel.routes.paths]
    joint = [by_module[panel.routes.stages[0][0]][:, None]]
    for paths, routing in zip(panel.routes.paths[:-1], estimates, strict=False):
        joint.append(_convolve_next_stage(panel, rule, paths[:, -1], routing, joint[-1], by_module))
    mean, sd = compute_mean_and_sd(joint[-1].reshape(-1, len(abilities)).T, estimates[-1].ravel())

    items = x.get_data_items() if isinstance(x, Fitted) else to_frame(x, "x")
    stages = panel.routes.stage_names
    moments = np.array([abilities, mean, sd**2, mean - abilities, sd]).T
    return RevalMst(
        panel_info=panel.routes.make_info(),
        item_by_mod=_select_path_items(
            items, panel, np.arange(len(panel.item_mask))[:, None], "m."
        ),
        item_by_path=_select_items_by_stage(items, panel),
        eq_theta={
            stage: pd.DataFrame(table, columns=make_numbered_names("path.", table.shape[1]))
            for stage, table in zip(stages, estimates, strict=True)
        },
        cdist_by_mod=_make_module_tables(abilities, by_module),
        jdist_by_path=_make_path_tables(stages, abilities, joint, max(map(len, by_module))),
        eval_tb=pd.DataFrame(moments, columns=["theta", "mu", "sigma2", "bias", "csem"]),
    )


def _check_design(panel: MstPanel, n_abilities: int) -> None:
    stages, pathways = panel.routes.stages, panel.routes.paths[-1]
    if len(stages[0]) > 1:
        raise InputError(
            t"`route_map` starts at the modules {format_values(stages[0] + 1)}, but the recursion "
            t"needs one first module. Evaluate each of them by itself, or use `run_mst`."
        )
    maxima = panel.item_mask @ (panel.bank.cats - 1)
    for number, modules in enumerate(stages, start=1):
        if np.ptp(maxima[modules]):
            raise InputError(
                t"The modules of stage {number} have the maximum scores "
                t"{format_values(maxima[modules])}, but the recursion needs them equal. "
                t"Correct `module`, or use `run_mst`."
            )
    if len(pathways) > MAX_PATHWAYS:
        raise InputError(
            t"`route_map` has {len(pathways):,} pathways, and the limit is {MAX_PATHWAYS:,}. "
            t"Use `run_mst`, which only scores the pathways that are taken."
        )
    check_result_size(int(maxima[pathways].sum()) * n_abilities, "theta")


def _tabulate_estimates(panel: MstPanel, paths: Ints, options: ScoringOptions) -> Floats:
    """Return the (S + 1, P) ability of each summed score on each of `paths`."""
    columns = []
    for path in paths:
        table = invert_tcc(panel.bank.take(panel.get_path_items(path)), options)
        if np.isnan(table.theta).any():
            raise InputError(
                t"On the path through module {format_values(path + 1)}, some summed scores "
                t"have no estimate for routing or scoring. {table.warning or t'Pass intpol=True.'}"
            )
        columns.append(table.theta)
    return np.column_stack(columns)


def _convolve_next_stage(
    panel: MstPanel,
    rule: RoutingRule,
    last_modules: Ints,
    estimates: Floats,
    joint: Floats,
    by_module: list[Floats],
) -> Floats:
    """Return the (S + 1, P, T) probabilities of score and path after the next stage."""
    extended = []
    for path, module in enumerate(last_modules):
        reachable = panel.routes.get_successors(module)
        choice = rule(reachable, estimates[:, path])
        for index, successor in enumerate(reachable):
            routed = joint[:, path] * (choice == index)[:, None]
            extended.append(convolve_scores(routed, by_module[successor]))
    return np.stack(extended, axis=1)


def _select_path_items(
    items: pd.DataFrame, panel: MstPanel, paths: Ints, prefix: str
) -> dict[str, pd.DataFrame]:
    return {
        name: items.take(panel.get_path_items(path)).reset_index(drop=True)
        for name, path in zip(make_numbered_names(prefix, len(paths)), paths, strict=True)
    }


def _select_items_by_stage(
    items: pd.DataFrame, panel: MstPanel
) -> dict[str, dict[str, pd.DataFrame]]:
    stages = zip(panel.routes.stage_names, panel.routes.paths, strict=True)
    return {stage: _select_path_items(items, panel, paths, "path.") for stage, paths in stages}


def _make_module_tables(abilities: Floats, by_module: list[Floats]) -> dict[str, pd.DataFrame]:
    max_length = max(map(len, by_module))
    padded = np.stack([_pad_scores(scores, max_length) for scores in by_module], axis=1)
    columns = pd.Index(make_numbered_names("m.", len(by_module)))
    return {
        key: pd.DataFrame(table, columns=columns)
        for key, table in _split_by_ability(abilities, padded).items()
    }


def _make_path_tables(
    stages: list[str], abilities: Floats, joint: list[Floats], max_length: int
) -> dict[str, dict[str, Floats]]:
    by_stage = zip(stages, [_pad_scores(joint[0], max_length), *joint[1:]], strict=True)
    return {
        stage: _split_by_ability(round_like_r(abilities, 10), probabilities)
        for stage, probabilities in by_stage
    }


def _pad_scores(probabilities: Floats, n_scores: int) -> Floats:
    return np.concatenate(
        [probabilities, np.zeros((n_scores - len(probabilities), *probabilities.shape[1:]))]
    )


def _split_by_ability(abilities: Floats, probabilities: Floats) -> dict[str, Floats]:
    """Split (rows, columns, T) `probabilities` into T tables, keyed by ability as R formats it."""
    return {
        format_number(value, 15): probabilities[..., index] for index, value in enumerate(abilities)
    }
