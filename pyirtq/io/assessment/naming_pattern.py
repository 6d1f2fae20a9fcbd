"""Detection of background columns beside items that follow a naming pattern, such as Q1 to Q20."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from pyirtq.core.messages import format_values
from pyirtq.io.assessment.exam_columns import (
    detect_total_columns,
    find_unrelated_edge_columns,
    is_background_name,
    raise_ambiguous_columns,
)
from pyirtq.io.assessment.names import normalize_name

_STEM = re.compile(r"(\D*?)[\W_]*\d")
_PREFIX = re.compile(r"[^\W_]+[\W_]|(?=.$)")
"""The first of several words, as in item_a, or nothing before a single letter."""
_SUFFIXED_NAME = re.compile(r"(.*\d)(\D+)")
_MIN_PATTERN_SIZE = 3
_MINOR_PATTERN_RATIO = 4
_MIN_ITEM_CORRELATION = 0.3
"""A column may be an item unless its correlation with the total is significantly below this."""
_SCORE_STEP = 0.25
_CRITICAL_Z = 1.645


def detect_background_columns(
    sample: pd.DataFrame, known_items: Collection[str], keyed_items: list[str], source: object
) -> dict[str, str]:
    """Return the columns of `sample` that are not items, with the reason for each.

    An item is named like other columns, or is in `keyed_items` or (normalized) `known_items`.
    Any other column that could be an item by its values raises InputError.
    """
    _check_no_companion_columns(list(sample.columns), known_items, keyed_items, source)
    stems = _find_stems(list(sample.columns))
    sizes = Counter(stems.values())
    max_size = max(sizes.values(), default=0)
    if max_size < _MIN_PATTERN_SIZE and not keyed_items:
        _check_no_unrelated_edge_columns(sample, known_items, source)
        return {}
    # Beside MA1, MA2, MB1 and MB2, a single MC1 follows the pattern too.
    stem_lengths = Counter(len(stem) for stem, size in sizes.items() if size > 1)
    numbered = [n for n, stem in stems.items() if sizes[stem] > 1 or stem_lengths[len(stem)] > 1]
    doubtful = _find_doubtful_keys(sample, keyed_items, numbered)
    keyed_items = [name for name in keyed_items if name not in doubtful]
    items = keyed_items or [name for name in numbered if sizes[stems[name]] == max_size]
    undecided = [
        name
        for name in sample.columns.difference(items, sort=False)
        if normalize_name(name) not in known_items
        if name not in numbered or sizes[stems[name]] * _MINOR_PATTERN_RATIO <= max_size
    ]
    if not undecided:
        return {}

    numbers = sample[[*items, *undecided]].astype(object).apply(pd.to_numeric, errors="coerce")
    is_text = 2 * numbers.count() < sample[numbers.columns].count()
    may_be_scores = ~is_text & ~(numbers % _SCORE_STEP > 0).any()
    scores = numbers[items]
    if keyed_items or is_text[items].any():
        # The most frequent answer approximates the key.
        scores = sample[items].apply(lambda column: column.isin(column.mode()[:1]))
    with np.errstate(all="ignore"):
        correlations = numbers[undecided].corrwith(scores.mean(axis="columns"))
    is_related = correlations + _CRITICAL_Z / len(sample) ** 0.5 > _MIN_ITEM_CORRELATION
    related_stems = {stems.get(name) for name in undecided if is_related[name]}
    totals = detect_total_columns(sample)
    item_indices = sample.columns.get_indexer(pd.Index(items))
    inner_columns = sample.columns[item_indices.min() : item_indices.max()]

    reasons, ambiguous = {}, []
    for name in undecided:
        if name in numbered:
            if not is_text[name] and stems[name] not in related_stems:
                ambiguous.append(name)
        elif name in totals:
            reasons[name] = "the sum of other columns"
        elif name in doubtful:
            if is_background_name(name) or sample[name].nunique() < 2:
                reasons[name] = "not named like the items"
            else:
                ambiguous.append(name)
        elif may_be_scores[name] and (is_related[name] or name in inner_columns):
            ambiguous.append(name)
        else:
            reasons[name] = "not in the key" if keyed_items else "not named like the items"
    if ambiguous:
        reason = f"is not named like the items ({format_values(items, 3)}), but could be one"
        raise_ambiguous_columns(ambiguous, reason, source)
    return reasons


def _find_stems(names: list[str]) -> dict[str, str]:
    """Return the text before the number of each name that has one.

    If there is no numbered series, one prefix that most `names` share is their stem.
    """
    stems = {name: match[1] for name in names if (match := _STEM.match(normalize_name(name)))}
    if max(Counter(stems.values()).values(), default=0) >= _MIN_PATTERN_SIZE:
        return stems
    prefixes = {name: match[0] for name in names if (match := _PREFIX.match(normalize_name(name)))}
    for prefix, count in Counter(prefixes.values()).most_common(1):
        if 2 * count > len(names):
            return {name: prefix for name in prefixes if prefixes[name] == prefix}
    return stems


def _check_no_companion_columns(
    names: list[str], known_items: Collection[str], keyed_items: list[str], source: object
) -> None:
    """Raise InputError if many numbered columns recur with one suffix, as in Q1 and Q1_time."""
    name_set = set(names)
    companions: dict[str, list[str]] = defaultdict(list)
    for name in pd.Index(names).difference(keyed_items, sort=False):
        match = _SUFFIXED_NAME.fullmatch(name)
        if match and match[1] in name_set and normalize_name(name) not in known_items:
            companions[match[2]].append(name)
    for suffix, columns in companions.items():
        if len(columns) >= max(_MIN_PATTERN_SIZE, len(names) / _MINOR_PATTERN_RATIO):
            reason = f"is named like another column, with a suffix (the pattern '*{suffix}')"
            raise_ambiguous_columns(columns, reason, source)


def _check_no_unrelated_edge_columns(
    sample: pd.DataFrame, known_items: Collection[str], source: object
) -> None:
    numbers = sample.select_dtypes(["number", "bool"])
    indices = find_unrelated_edge_columns(numbers.to_numpy(dtype=float, na_value=np.nan))
    names = [name for name in numbers.columns[indices] if normalize_name(name) not in known_items]
    if names:
        raise_ambiguous_columns(names, "is unrelated to the total score", source)


def _find_doubtful_keys(sample: pd.DataFrame, keyed: list[str], numbered: list[str]) -> list[str]:
    """Return the `keyed` columns that have neither the items' names nor their options.

    A scanner's key row also has a form, a date and a score.
    """
    items = [name for name in keyed if name in numbered]
    if len(items) < _MIN_PATTERN_SIZE or len(items) == len(keyed):
        return []
    options = {name: set(map(normalize_name, sample[name].dropna().unique())) for name in keyed}
    item_options = set().union(*(options[name] for name in items))
    min_count = min(len(options[name]) for name in items)
    return [
        name
        for name in keyed
        if name not in items
        and not (options[name] <= item_options and len(options[name]) >= min_count)
    ]
