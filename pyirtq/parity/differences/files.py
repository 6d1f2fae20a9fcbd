"""Predicates for the differences from irtQ in reading and writing other programs' files."""

import numpy as np
import pandas as pd

from pyirtq.parity.differences.classical import make_refusal_predicate
from pyirtq.parity.records import CallContext, Predicate


def _has_uneven_categories(context: CallContext) -> bool:
    return len(set(context.python_result.cats) - {2}) > 1


def _get_item_tables(context: CallContext) -> list[pd.DataFrame]:
    x = context.arguments["x"]
    if not context.arguments["mgroup"]:
        return [pd.DataFrame(x)]
    return list(map(pd.DataFrame, x.values() if isinstance(x, dict) else x))


def _has_miswritten_gpcm(context: CallContext) -> bool:
    items = np.concatenate([table.to_numpy()[:, 1:3] for table in _get_item_tables(context)])
    return any(
        model in ("GPCM", "PCM") and (context.arguments["rePar"] or cats != 5)
        for cats, model in items
    )


def _needs_reading_by_name(context: CallContext) -> bool:
    types, dichotomous = context.python_result.model["old"], context.python_result.cats == 2
    dichotomous_first = bool(dichotomous[0]) or not dichotomous.any()
    has_standard_types = np.isin(types[dichotomous], ("Rasch", "2PL", "3PL")).all()
    return "gpcmIRT" in types or not (dichotomous_first and has_standard_types)


PREDICATES: dict[str, Predicate] = {
    "bring-default-type": lambda context: "length > 1" in str(context.r_error),
    "bring-damaged-file": make_refusal_predicate("Check that this is a complete"),
    "bring-flexmirt-map-of-several-factors": lambda context: (
        "imputation" in context.r_result["Group1"]
        and "imputation" not in context.python_result["Group1"]
    ),
    "bring-bilog-leading-zeros": lambda context: (
        context.python_result.full_df["id"].str.fullmatch(r"\d+").all()
    ),
    "bring-parscale-uneven-categories": _has_uneven_categories,
    "bring-parscale-even-code": make_refusal_predicate("the model code is"),
    "bring-mirt-columns-by-position": _needs_reading_by_name,
    "bring-mirt-no-quadrature": lambda context: context.python_result.emphist.empty,
    "write-flexmirt-gpcm": _has_miswritten_gpcm,
    "write-flexmirt-unstated-form": lambda context: context.arguments["rePar"],
}
