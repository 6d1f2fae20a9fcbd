"""The agreement statistics of `computeCutsIDM` as eatPrep's tables."""

from typing import Any

import numpy as np
import pandas as pd

from pyirtq.core.errors import InputError
from pyirtq.core.types import Array, Floats
from pyirtq.cuts import agreement
from pyirtq.cuts.idm.levels import format_stage_label
from pyirtq.cuts.ratings import Ratings
from pyirtq.cuts.result import compute_column_means, describe_columns

MAX_RATERS = 1000
MAX_DISTINCT_RATINGS = 10_000

_ICC_STATISTICS = ("icc", "f_value", "df1", "df2", "p_value", "conf_level", "lbound", "ubound")


def tabulate_agreement(ratings: Ratings, levels: list[str] | None) -> dict[str, Any]:
    """Return the seven components from `modal_values` to `icc_statistics` for `ratings`."""
    stages = ratings.stages
    counts = agreement.RatingCounts.from_stages(stages)
    if len(stages) > MAX_RATERS or len(counts.values) > MAX_DISTINCT_RATINGS:
        raise InputError(
            t"`dat` has {len(stages)} raters and {len(counts.values)} distinct ratings; the limits "
            t"are {MAX_RATERS} and {MAX_DISTINCT_RATINGS}. Check that the columns of raters and "
            t"ratings are the right ones, or round the ratings."
        )
    modes = agreement.find_modes(counts)
    complete = stages[:, ~np.isnan(stages).any(axis=0)]
    return {
        "modal_values": _tabulate_modes(ratings, modes, levels),
        "rater_modal_correlations": _tabulate_modal_correlations(ratings, modes),
        **_tabulate_kappas(ratings),
        "fleiss_kappa": _tabulate_fleiss_kappa(complete),
        "icc_statistics": _tabulate_icc(complete),
    }


def _tabulate_modes(
    ratings: Ratings, modes: agreement.ItemModes, levels: list[str] | None
) -> pd.DataFrame:
    n_ratings = (~np.isnan(ratings.stages)).sum(axis=0)
    tied = [tuple(stages.tolist()) for stages in modes.tied]
    is_tied = np.array([len(stages) > 1 for stages in tied])

    def join_labels(levels: list[str] | None) -> Array:
        texts = {
            stages: "/".join(format_stage_label(stage, levels) for stage in stages)
            if stages
            else None
            for stages in set(tied)
        }
        return np.array([texts[stages] for stages in tied], dtype=object)

    labels = join_labels(levels)
    return pd.DataFrame(
        {
            "item_position": np.arange(1, len(tied) + 1),
            "item_id": ratings.item_ids,
            "est": ratings.est,
            "n_ratings": n_ratings,
            "modal_n": pd.arrays.IntegerArray(modes.count, n_ratings == 0),
            "modal_prop": modes.count / n_ratings,
            "modal_stage": modes.single,
            "modal_label": np.where(is_tied, np.array(None), labels),
            "modal_stages": join_labels(None),
            "modal_labels": labels,
            "tie": is_tied,
        }
    )


def _tabulate_modal_correlations(ratings: Ratings, modes: agreement.ItemModes) -> pd.DataFrame:
    n_all, correlation_all = agreement.compute_correlations(ratings.stages, modes.single)
    n_others, correlation_others = agreement.compute_correlations(
        ratings.stages, modes.leave_one_out
    )
    return pd.DataFrame(
        {
            "person": ratings.raters,
            "n_items_modal_all": n_all,
            "cor_modal_all": correlation_all,
            "n_items_modal_loo": n_others,
            "cor_modal_leave_one_out": correlation_others,
        }
    )


def _tabulate_kappas(ratings: Ratings) -> dict[str, pd.DataFrame]:
    shared_count, kappa = agreement.compute_cohen_kappas(ratings.stages)
    np.fill_diagonal(kappa, np.nan)
    pairs = first, second = np.nonzero(np.triu(shared_count, 1))
    pairwise = {
        "Coder1": ratings.raters[first],
        "Coder2": ratings.raters[second],
        "N": shared_count[pairs].astype(int),
        "kappa": kappa[pairs],
    }
    by_rater = {"person": ratings.raters} | _summarize_kappas(kappa, shared_count)
    return {
        "kappa_pairwise": pd.DataFrame(pairwise),
        "kappa_summary": pd.DataFrame(
            _summarize_kappas(kappa[pairs][:, None], shared_count[pairs][:, None])
        ),
        "rater_kappa_statistics": pd.DataFrame(by_rater),
    }


def _summarize_kappas(kappa: Floats, shared_count: Floats) -> dict[str, Any]:
    """Return the summary statistics of each column of `kappa`."""
    count, mean, sd = describe_columns(kappa)
    n_items = compute_column_means(np.where(np.isnan(kappa), np.nan, shared_count))
    return {"n_pairs": count, "mean_kappa": mean, "sd_kappa": sd, "mean_n_items": n_items}


def _tabulate_fleiss_kappa(complete: Floats) -> pd.DataFrame:
    values = agreement.compute_fleiss_kappa(complete) if min(complete.shape) > 1 else (np.nan,) * 3
    statistics = dict(
        zip(("kappa", "statistic", "p_value"), _mask_non_finite(np.array(values)), strict=True)
    )
    return pd.DataFrame({"method": ["Fleiss"], **_count_dimensions(complete), **statistics})


def _tabulate_icc(complete: Floats) -> pd.DataFrame:
    design = {"type": ["agreement", "consistency"], "model": "twoway", "unit": "single"}
    statistics: dict[str, Any] = {"icc_name": None} | dict.fromkeys(_ICC_STATISTICS, np.nan)
    if min(complete.shape) > 1:
        estimates = agreement.compute_intraclass_correlations(complete)
        statistics = {"icc_name": ["ICC(A,1)", "ICC(C,1)"]}
        statistics |= {name: _mask_non_finite(estimates[name]) for name in _ICC_STATISTICS}
    return pd.DataFrame(design | _count_dimensions(complete) | statistics)


def _count_dimensions(complete: Floats) -> dict[str, int]:
    return {"n_items": complete.shape[1], "n_raters": len(complete)}


def _mask_non_finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)
