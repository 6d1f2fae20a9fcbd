"""Finds the result classes of saved lists. A class is registered when its module is imported."""

import contextlib
import importlib
import re
from dataclasses import replace

import pyirtq
from pyirtq.core.result import PYTHON_CLASSES
from pyirtq.rbridge.values import PYTHON_CLASS_ATTRIBUTE, RValue, make_character_vector

_MODULE_PATTERN = r"pyirtq(\.[a-z]\w*)+"
_FUNCTIONS_BY_R_CLASS = frozendict(
    cutsIDM="computeCutsIDM",
    cutsIDMMAPT="computeCutsIDMMAPT",
    cutsIDMOrdinal="computeCutsIDMOrdinal",
)
_CLASSES_BY_KEYS = frozendict(
    {
        "A B method rescaled anchors weights crit_displacement D": "Link",
        "config pathway n.module n.stage": "PanelInfo",
        "confusion marginal conditional prob.level cutscore": "Classification",
        "cuts levels classification": "CutImpact",
        "distr omit": "OptionDistribution",
        "est.par score.table": "SumScoreEstimates",
        "fit_stat by_booklet item_df alpha": "Sx2ByBooklet",
        "fit_stat item_df exp_freq obs_freq exp_prob obs_prop": "Sx2Fit",
        "item by_booklet alpha design booklet crit call": "CttByBooklet",
        "no_purify purify with_purify crit.val call": "Pcd2",
        "panel.info item.by.mod item.by.path eq.theta cdist.by.mod jdist.by.path eval.tb": (
            "RevalMst"
        ),
        "percentages moments": "PopulationShares",
        "scored resp_summary": "ScoredResponses",
        "suspect item options curves": "KeyCheck",
    }
)
"""The results that the first release saved without a class name."""


def get_function_for_class(r_class: str) -> str:
    """Return the name of the function whose results, or their summaries, have `r_class`."""
    result_class = r_class.removeprefix("summary.")
    return _FUNCTIONS_BY_R_CLASS.get(result_class, result_class)


def import_result_classes(value: RValue) -> None:
    """Import the classes that `value` and its nested lists name."""
    if value.type != "list" or value.inherits("data.frame"):
        return
    for r_class in value.get_attribute("class"):
        getattr(pyirtq, get_function_for_class(str(r_class)), None)
    if labels := value.get_attribute(PYTHON_CLASS_ATTRIBUTE):
        _import_class(*labels)
    for element in value.data:
        import_result_classes(element)


def _import_class(name: str, module: str = "") -> None:
    """Import the class `name` from `module` or, if it is not there, with the public names."""
    if re.fullmatch(_MODULE_PATTERN, module):
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    for public_name in pyirtq.__all__:
        if name in PYTHON_CLASSES:
            return
        getattr(pyirtq, public_name)


def add_missing_class_names(value: RValue) -> RValue:
    """Return `value` with a class name on each list that has the keys in `_CLASSES_BY_KEYS`."""
    if value.type != "list" or value.attributes.keys() - {"names"}:
        return value
    attributes = dict(value.attributes)
    if name := _CLASSES_BY_KEYS.get(" ".join(map(str, value.get_attribute("names")))):
        attributes[PYTHON_CLASS_ATTRIBUTE] = make_character_vector([name])
    data = list(map(add_missing_class_names, value.data))
    return replace(value, data=data, attributes=attributes)
