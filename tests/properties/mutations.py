"""Named mutations of an argument, so that a failing example describes itself."""

import numpy as np
import pandas as pd

EDGE_CASE_ELEMENTS = [
    None,
    np.nan,
    np.inf,
    -np.inf,
    -1,
    0,
    1,
    2,
    9,
    0.5,
    1e-300,
    1e300,
    10**12,
    10**30,
]
EDGE_CASE_ELEMENTS += [True, False, "", "A", "1", "$é", pd.NA]
EDGE_CASE_VALUES = [
    *EDGE_CASE_ELEMENTS,
    [],
    [1],
    [0, 0],
    [2, 1],
    [1, 2, 3],
    [np.nan, 1],
    [-1e300, 1e300],
]
EDGE_CASE_VALUES += [
    ["A", "B"],
    [[1, 2], [3]],
    {},
    {"a": 1},
    np.zeros((2, 2)),
    pd.DataFrame(),
    object,
]


def _replace_elements(value, indexer, element):
    if isinstance(value, dict):
        return value | {
            key: _replace_elements(value[key], indexer, element) for key in list(value)[-1:]
        }
    if isinstance(value, list | tuple) and value and np.ndim(value[0]) == 2:
        return [*value[:-1], _replace_elements(value[-1], indexer, element)]
    if isinstance(value, pd.DataFrame):
        elements = _replace_elements(value.to_numpy(object), indexer, element)
        return pd.DataFrame(elements, value.index, value.columns).infer_objects()
    elements = np.array(value, dtype=object, ndmin=1)
    elements[indexer(elements)] = element
    return elements.tolist() if isinstance(value, list | tuple) else elements


def _select_rows(value, rows):
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.iloc[rows]
    return np.array(value, dtype=None if hasattr(value, "shape") else object)[rows]


_INDEXERS = {
    "a cell": lambda elements: (0, min(3, elements.shape[-1] - 1))[-elements.ndim :],
    "another cell": lambda elements: (-1, min(4, elements.shape[-1] - 1))[-elements.ndim :],
    "the first column": lambda elements: (..., 0),
    "the second column": lambda elements: (..., 1),
}

REPLACEMENTS = {
    f"replace by {edge_case!r}": lambda value, edge_case=edge_case: edge_case
    for edge_case in EDGE_CASE_VALUES
}

CHANGES = {
    **{
        f"put {edge_case!r} in {location}": lambda value, indexer=indexer, edge_case=edge_case: (
            _replace_elements(value, indexer, edge_case)
        )
        for location, indexer in _INDEXERS.items()
        for edge_case in EDGE_CASE_ELEMENTS
    },
    **{
        f"fill {location} with {edge_case!r}": lambda value, indexer=indexer, edge_case=edge_case: (
            _replace_elements(value, indexer, edge_case)
        )
        for location, indexer in {"a row": lambda _: 0, "all": lambda _: ...}.items()
        for edge_case in (np.nan, 0, 1)
    },
    "keep no row": lambda value: _select_rows(value, slice(0)),
    "keep one row": lambda value: _select_rows(value, slice(1)),
    "keep two rows": lambda value: _select_rows(value, slice(2)),
    "drop a row": lambda value: _select_rows(value, slice(1, None)),
    "repeat a row": lambda value: _select_rows(value, [0] * len(value)),
    "reverse the rows": lambda value: _select_rows(value, slice(None, None, -1)),
    "keep one column": lambda value: pd.DataFrame(value).iloc[:, :1],
    "repeat a column": lambda value: pd.DataFrame(value).iloc[:, [0, *range(len(value.T) - 1)]],
    "transpose": lambda value: pd.DataFrame(value).T,
    "make text": lambda value: pd.DataFrame(value).astype("string"),
    "make factors": lambda value: pd.DataFrame(value).astype("category"),
    "make nullable": lambda value: pd.DataFrame(value).convert_dtypes(),
}

MUTATIONS = REPLACEMENTS | CHANGES


def is_container(value):
    return isinstance(value, list | tuple | dict | np.ndarray | pd.DataFrame | pd.Series)


def mutate_argument(value, mutation):
    """Apply `mutation` to `value`, or return `value` if it does not apply."""
    try:
        return MUTATIONS[mutation](value)
    except IndexError, ValueError, TypeError, AttributeError, OverflowError:
        return value
