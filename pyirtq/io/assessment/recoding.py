"""Recoding of responses and ratings: a map of codes, scores that start above 0, reversed items."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyirtq.classical.answers import Option, normalize_code, trim_value
from pyirtq.core.checks import check_int, to_str
from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value
from pyirtq.core.types import Ints, VectorLike
from pyirtq.io.assessment.names import find_column, match_names, parse_str_list
from pyirtq.responses.codes import read_scores
from pyirtq.responses.sparse import UNANSWERED

type CodeMap = Mapping[Any, Any] | VectorLike


def parse_code_map(recode: CodeMap) -> dict[Option, str]:
    """Return the new text of each code in a mapping or in "OLD=NEW" pairs; NA is ""."""
    if isinstance(recode, Mapping):
        pairs = [(trim_value(old), trim_value(new)) for old, new in recode.items()]
    else:
        pairs = []
        for text in parse_str_list(",".join(parse_str_list(recode, "recode")), "recode"):
            old, separator, new = text.partition("=")
            if not (separator and old.strip()):
                raise InputError(t"`recode` has {text!r}; give pairs such as 1=0,2=1,9=NA.")
            pairs.append((old.strip(), new.strip()))
    code_map = {normalize_code(old): "" if new.upper() == "NA" else new for old, new in pairs}
    if len(code_map) < len(pairs):
        raise InputError(t"`recode` maps a code more than once; give each only once.")
    return code_map


def recode_column(column: pd.Series[Any], code_map: Mapping[Option, str]) -> pd.Series[Any]:
    """Apply `code_map` to `column`. The result is numeric if all its values are numbers."""
    codes, distinct = pd.factorize(column)
    texts = [code_map.get(normalize_code(text), text) for text in map(trim_value, distinct)]
    # NA has the code −1, and so selects the last entry.
    labels = pd.Series([*(text or None for text in texts), None], dtype="str")
    numbers = pd.to_numeric(labels, errors="coerce")
    values = numbers.array if numbers.count() == labels.count() else pd.Categorical(labels)
    return pd.Series(values.take(codes), column.index, name=column.name)


def recode_responses(
    responses: pd.DataFrame, code_map: Mapping[Option, str], missing: list[str]
) -> pd.DataFrame:
    """Apply `code_map`. The `missing` codes become NA, since a new code may equal one of them."""
    code_map = {**code_map, **dict.fromkeys(map(normalize_code, missing), "")}
    return responses.apply(recode_column, args=(code_map,))


@dataclass(frozen=True)
class ScoreScale:
    """The lowest score as it is coded, and the reversed items with their highest one, if given."""

    min_score: int
    max_scores: dict[str, int | None]

    def convert_scores(self, responses: pd.DataFrame, missing: list[str]) -> Ints:
        """Return the (N, J) scores from 0, with `UNANSWERED` for no response."""
        codes = read_scores(responses, missing).codes
        if not (self.min_score or self.max_scores):
            return codes
        is_answered = codes != UNANSWERED
        if (is_too_low := is_answered & (codes < self.min_score)).any():
            row, item = np.argwhere(is_too_low)[0].tolist()
            raise InputError(
                t"Column {responses.columns[item]!r} has {codes[row, item]} (examinee {row + 1}), "
                t"below `min_score` {self.min_score}. If it means no response, pass it as "
                t"`missing`."
            )
        observed = dict(zip(responses.columns, codes.max(axis=0).tolist(), strict=True))
        scores = codes.astype(np.int16) - self.min_score
        for name, declared in self.max_scores.items():
            maximum = declared or observed[name]
            if maximum < (observed[name] if declared else np.median(list(observed.values()))):
                raise InputError(
                    t"The highest score of the reversed item {name!r} is {observed[name]}, and of "
                    t"all items {max(observed.values())}. Give the top of its scale in `reverse`, "
                    t"as in {format_value(f'{name}={max(observed.values())}')}."
                )
            index = responses.columns.get_loc(name)
            scores[:, index] = maximum - codes[:, index]
        return np.where(is_answered, scores, UNANSWERED)


def parse_score_scale(min_score: int | None, reverse: CodeMap, scored: pd.DataFrame) -> ScoreScale:
    """Return the scale of the columns of `scored`. `reverse` has names or "NAME=MAXIMUM"."""
    if isinstance(reverse, Mapping):
        reverse = [f"{to_str(name)}={to_str(maximum)}" for name, maximum in reverse.items()]
    max_scores = {}
    for value in parse_str_list(reverse, "reverse"):
        is_name = bool(match_names(scored.columns, value))
        for text in [value] if is_name else parse_str_list(value, "reverse"):
            name, _, maximum = (text, "", "") if is_name else text.partition("=")
            max_scores[find_column(scored, name, "reverse")] = (
                check_int(pd.to_numeric(maximum, errors="coerce"), "reverse", maximum=999)
                if maximum
                else None
            )
    return ScoreScale(check_int(min_score or 0, "min_score", maximum=999), max_scores)
