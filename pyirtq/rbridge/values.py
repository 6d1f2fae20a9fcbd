"""The representation of an R value: a typed vector with attributes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

type RType = Literal[
    "NULL", "logical", "integer", "double", "character", "list", "language", "opaque"
]


@dataclass(frozen=True, eq=False)
class RValue:
    """A value from a live R session, a saved file or a golden.

    `data` is a flat array in R's column-major order: int32 for "logical" and "integer", with
    R's code for NA; floats for "double"; objects for "character", with None for NA. Numbers that
    were read stay a view of R's big-endian bytes. For "list" `data` is a list of values, for
    "language" the text. Functions, environments and fitted models are "opaque" and have no data.
    """

    type: RType
    data: Any = None
    attributes: dict[str, RValue] = field(default_factory=dict)

    def get_attribute(self, name: str) -> list[Any]:
        """Return the elements of the attribute `name`, such as "dim"; empty if it is not set."""
        value = self.attributes.get(name)
        return [] if value is None or value.data is None else list(value.data)

    def inherits(self, r_class: str) -> bool:
        return r_class in self.get_attribute("class")

    def get_components(self) -> dict[str, RValue]:
        """Return the elements of a list by name."""
        return dict(zip(self.get_attribute("names"), self.data, strict=True))


INTEGER64_NA = -(2**63)
"""NA in bit64's class integer64, which stores its integers in the bits of doubles."""
PYTHON_CLASS_ATTRIBUTE = "pyirtq_class"
"""Holds the class name and the module of a saved result that its R class does not identify."""
FRAME_ATTRS_ATTRIBUTE = "pyirtq_attrs"
"""Holds the `attrs` of a saved frame as JSON, with null for a value that JSON cannot express."""
NULL = RValue("NULL")
OPAQUE = RValue("opaque")


def make_character_vector(labels: Iterable[str | None]) -> RValue:
    """Return `labels` as a character vector; None is NA."""
    return RValue("character", np.array(list(labels), dtype=object))


def make_named_list(components: dict[str, RValue], r_class: str | None = None) -> RValue:
    """Return `components` as a named list, of class `r_class` if that is passed."""
    attributes = {"names": make_character_vector(components)} if components else {}
    if r_class:
        attributes["class"] = make_character_vector([r_class])
    return RValue("list", list(components.values()), attributes)
