"""Conversion of scores of any type to small integer codes."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from pyirtq.core.checks import R_INTEGER_NA, is_na, to_str, to_vector
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value, make_hint
from pyirtq.core.types import Array, Bools, Ints, VectorLike
from pyirtq.numerics.blocks import map_blocks, split_rows
from pyirtq.responses.sparse import UNANSWERED

MAX_SCORE = 999
SMALL_TABLE_SIZE = 2**15

_INTEGER_TOLERANCE = 1e-8
_ALL = slice(0, None)
_LOGICAL_TEXT = {"TRUE": 1.0, "FALSE": 0.0}


class Encoder:
    """Converts a table to codes in chunks, so that it is never copied to floats as a whole.

    `format_location` describes the cell at a row and column index, for messages.
    """

    def __init__(
        self, name: str, missing: VectorLike, format_location: Callable[[int, int], str]
    ) -> None:
        self.name, self.format_location = name, format_location
        declared = [] if missing is None else to_vector(missing, "missing").tolist()
        labels = [to_str(code).strip() for code in declared if not is_na(code)]
        self.missing_text = {"", "NA", *(label.upper() for label in labels)}
        self.missing_numbers = [n for n in map(_parse_number, labels) if n is not None]

    def encode_array(self, table: Array) -> Ints:
        if table.dtype == bool:
            return table.view(np.int8)
        if table.dtype == np.int8 and not self.missing_numbers and table.min() >= 0:
            return table
        if table.flags.fnc and table.size > SMALL_TABLE_SIZE:
            codes = np.empty(table.shape, dtype=np.int8, order="F")
            regions = [(_ALL, items) for items in split_rows(table.T.shape)]
        else:
            codes = np.empty(table.shape, dtype=np.int8)
            regions = [(rows, _ALL) for rows in split_rows(table.shape)]
        return self._encode_chunks(codes, [(region, table[region]) for region in regions])

    def encode_frame(self, table: pd.DataFrame) -> Ints:
        columns = enumerate(column for _, column in table.items())
        chunks = [((_ALL, slice(index, index + 1)), column) for index, column in columns]
        return self._encode_chunks(np.empty(table.shape, dtype=np.int8, order="F"), chunks)

    def _encode_chunks(self, codes: Ints, chunks: list[tuple[tuple[slice, slice], Any]]) -> Ints:
        def fill_chunk(chunk: tuple[tuple[slice, slice], Any]) -> bool:
            region, table = chunk
            chunk_codes = self._encode_chunk(table, region, codes[region].shape)
            codes[region] = chunk_codes
            return chunk_codes.itemsize <= codes.itemsize

        if all(map_blocks(fill_chunk, chunks)):
            return codes
        return self._encode_chunks(codes.astype(np.int16), chunks)

    def _encode_chunk(
        self, table: Any, region: tuple[slice, slice], shape: tuple[int, ...]
    ) -> Ints:
        if isinstance(table.dtype, np.dtype) and table.dtype.kind in "biuf":
            # Given the Series itself, NumPy would look its attributes up among the row labels.
            values = np.asarray(getattr(table, "array", table)).reshape(shape)
        elif isinstance(table, pd.Series) and pd.api.types.is_numeric_dtype(table):
            values = table.to_numpy(dtype=float, na_value=np.nan).reshape(shape)
        else:
            values = self._parse_labels(table, region, shape)
        with np.errstate(invalid="ignore"):
            codes = values.astype(np.int8)
        is_special = codes != values
        is_special |= codes < 0
        for code in self.missing_numbers:
            is_special |= values == code
        if not is_special.any():
            return codes
        missing_mask = self._find_missing(values)
        if np.count_nonzero(missing_mask) == np.count_nonzero(is_special):
            # All bits set is UNANSWERED; this is much faster than a masked assignment.
            return codes | -missing_mask.view(np.int8)
        return self._encode_checked(values, missing_mask, region)

    def _find_missing(self, values: Array) -> Bools:
        missing_mask: Bools = values != values
        if values.itemsize >= 4:
            missing_mask |= values == float(R_INTEGER_NA)
        for code in self.missing_numbers:
            missing_mask |= values == code
        return missing_mask

    def _encode_checked(
        self, values: Array, missing_mask: Bools, region: tuple[slice, slice]
    ) -> Ints:
        rounded = np.rint(values, dtype=float)
        with np.errstate(invalid="ignore"):
            valid = (
                (abs(values - rounded) <= _INTEGER_TOLERANCE)
                & (rounded >= 0)
                & (rounded <= MAX_SCORE)
            )
        if not (valid | missing_mask).all():
            self._raise_invalid_score(values, ~(valid | missing_mask), region)
        codes = np.where(missing_mask, UNANSWERED, rounded)
        return codes.astype(np.int8 if codes.max() <= np.iinfo(np.int8).max else np.int16)

    def _parse_labels(
        self, table: Any, region: tuple[slice, slice], shape: tuple[int, ...]
    ) -> Array:
        """Return the numeric values of text, categorical or mixed elements, parsed per label."""
        try:
            label_codes, labels = pd.factorize(
                table if isinstance(table, pd.Series) else table.ravel()
            )
        except TypeError:
            raise InputError(t"`{self.name}` holds sequences; give one score per cell.") from None
        label_codes = label_codes.reshape(shape)
        label_values = [self._parse_label(to_str(label).strip().upper()) for label in labels]
        if None in label_values:
            self._raise_invalid_score(
                np.asarray(table).reshape(shape), label_codes == label_values.index(None), region
            )
        return np.array([*label_values, np.nan])[label_codes]

    def _parse_label(self, label: str) -> float | None:
        if label in self.missing_text:
            return np.nan
        return _LOGICAL_TEXT.get(label, _parse_number(label))

    def _raise_invalid_score(
        self, table: Array, invalid: Bools, region: tuple[slice, slice]
    ) -> NoReturn:
        row, item = np.argwhere(invalid)[0]
        value = format_value(table[row, item])
        location = self.format_location(row + region[0].start, item + region[1].start)
        hint = make_hint(
            "raw_answers", t"Score raw answers with `score_resp`, and drop id columns."
        )
        raise InputError(
            t"`{self.name}` has {value} in {location}, but scores are whole "
            t"numbers from 0 to {MAX_SCORE}. If {value} means no response, pass "
            t"missing={value}. {hint}"
        )


def _parse_number(label: str) -> float | None:
    try:
        return float(label)
    except ValueError:
        return None
