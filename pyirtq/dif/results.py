"""The base class and table helpers of the DIF and drift results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import chdtri

from pyirtq.core.calls import format_current_call
from pyirtq.core.checks import check_bool, check_choice, to_floats, unwrap_scalar
from pyirtq.core.errors import InputError
from pyirtq.core.result import Result
from pyirtq.core.types import Array, Bools, Floats, Ints
from pyirtq.rcompat.rounding import round_like_r

type Positions = Ints | int | None
"""Items counted from 1: a number if there is one, None if there is none."""
type Columns = dict[str, Array]

_TABLE_DECIMALS = 4


@dataclass(frozen=True)
class StatisticSpec:
    """One of a method's tests, and its columns in the method's table."""

    label: str
    """The name in the printed report."""
    scale: Literal["z", "χ²", "D²"]
    column: str
    p_column: str | None
    sign: str = ""
    """The interpretation of the sign, if any."""


class DifResult(Result):
    """The result of `rdif`, `crdif`, `grdif`, `catsib`, `ripd` or `pcd2`.

    Besides R's components it has `tests`, which describes the method's statistics by name, and
    `item_tests`, which returns any of them in one table format.
    """

    tests: ClassVar[Mapping[str, StatisticSpec]]
    subject: ClassVar[Literal["dif", "ipd"]] = "dif"
    """The prefix of R's keys: differential item functioning, or item parameter drift."""

    no_purify: Result
    purify: bool
    with_purify: Result
    _ranks: Sequence[Mapping[str, Floats]] | None
    """The degrees of freedom by test, before and after purification."""
    _calibrated: Sequence[Mapping[str, Floats]] | None
    """Likewise the statistics behind the p-values; empty where they are those of the table."""

    @classmethod
    def assemble(
        cls,
        before: Mapping[str, Any],
        after: Mapping[str, Any],
        purify: bool,
        criterion: Mapping[str, Any],
        **extras: Any,
    ) -> Self:
        """Build the result of the running call from components under R's keys."""
        stages = {"no_purify": before, "purify": purify, "with_purify": after}
        result = cls.from_r({**stages, **criterion, "call": format_current_call()})
        return cls(**result._components, **extras)

    @property
    def is_purified(self) -> bool:
        return self.with_purify[f"{self.subject}_stat"] is not None

    @property
    def is_calibrated(self) -> bool:
        """Whether some p-values come from another null distribution than R's."""
        return any(self._calibrated or ())

    @property
    def main_test(self) -> str:
        """The test that controlled the purification, or else the joint or only one."""
        return self.with_purify.get("purify.by") or list(self.tests)[-1]

    def item_tests(self, test: str | None = None, purified: bool | None = None) -> pd.DataFrame:
        """Return each item's statistic, critical value, p-value and flag.

        Parameters
        ----------
        test : str, optional
            A key of `tests`, such as "rdifr". By default `main_test`.
        purified : bool, optional
            Whether to return the results after purification. By default, if there are any.

        Returns
        -------
        pandas.DataFrame
            `id`, `statistic`, `critical`, `p` and `flagged`, one row per item. An item is flagged
            where the absolute statistic reaches the critical value. The numbers are NaN for an
            item that was not tested, and `pcd2` has no `p`. If `is_calibrated`,
            `statistic` is the one behind `p`, not the one in R's table.
        """
        test = self.main_test if test is None else check_choice(test, "test", list(self.tests))
        purified = self.is_purified if purified is None else check_bool(purified, "purified")
        if purified and not self.is_purified:
            raise InputError(t"`purified` is True, but the analysis was run without purification.")
        stage = self.with_purify if purified else self.no_purify
        table, spec = stage[f"{self.subject}_stat"], self.tests[test]
        statistic = _to_float_array(table[spec.column])
        p = _to_float_array(table[spec.p_column]) if spec.p_column else np.nan
        if self._calibrated and self._calibrated[purified]:
            calibrated = round_like_r(self._calibrated[purified][test], _TABLE_DECIMALS)
            statistic = np.where(np.isnan(p), np.nan, calibrated)
        critical = np.where(
            np.isnan(statistic), np.nan, self._compute_critical(table, test, purified)
        )
        positions = stage[f"{self.subject}_item"]
        if purified and test != self.main_test:
            flagged = p <= self["alpha"] if self._ranks is None else np.abs(statistic) >= critical
        else:
            items = to_position_list(
                positions[test] if isinstance(positions, Mapping) else positions
            )
            flagged = np.isin(np.arange(1, len(table) + 1), items)
        columns = {"statistic": statistic, "critical": critical, "p": p, "flagged": flagged}
        return pd.DataFrame({"id": table["id"].to_numpy(), **columns})

    def _compute_critical(self, table: pd.DataFrame, test: str, purified: bool) -> Floats | float:
        if self.tests[test].scale == "z":
            return float(np.sqrt(chdtri(1, self["alpha"])))
        if self._ranks is not None:
            return np.asarray(chdtri(self._ranks[purified][test], self["alpha"]))
        # R's list has crdif's degrees of freedom only; the others follow from the groups.
        default_df = sum(name.startswith("n.foc") for name in table.columns) * (
            1 + test.endswith("rs")
        )
        return np.asarray(
            chdtri(_to_float_array(table.get(f"df.{test}", default_df)), self["alpha"])
        )


def _to_float_array(column: Any) -> Floats:
    return to_floats(np.asarray(column))


def to_positions(flagged: Bools) -> Positions:
    """Return the positions from 1 of the `flagged` items, in the format of a result."""
    items = np.flatnonzero(flagged) + 1
    return unwrap_scalar(items) if len(items) else None


def to_position_list(items: Positions) -> list[int]:
    """Return `items` as a list, also if it is None or a scalar."""
    return [] if items is None else [int(item) for item in np.atleast_1d(items)]


def mask_skipped(columns: Mapping[str, Floats], skipped: Bools) -> Columns:
    """Return `columns` with NaN for the `skipped` items."""
    return {name: np.where(skipped, np.nan, values) for name, values in columns.items()}


def round_columns(columns: Mapping[str, Floats]) -> Columns:
    """Return `columns` rounded to the decimals of R's tables."""
    values = round_like_r(np.array(list(columns.values())), _TABLE_DECIMALS)
    return dict(zip(columns, values, strict=True))


def make_count_columns(n: Ints, groups: tuple[str, ...] = ("ref", "foc")) -> Columns:
    """Return the (J, G) response counts `n` under R's column names."""
    by_group = {f"n.{name}": counts for name, counts in zip(groups, n.T, strict=True)}
    return by_group | {"n.total": n.sum(axis=1)}


def make_item_frame(ids: Array, columns: Columns, last_pass: Ints | None = None) -> pd.DataFrame:
    """Return a table with a row per item, with `last_pass` as the column `n.iter` if given."""
    passes = {} if last_pass is None else {"n.iter": last_pass}
    return pd.DataFrame({"id": ids, **columns, **passes})
