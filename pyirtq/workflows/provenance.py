"""The notes, warnings and files of an analysis, after a round trip through an .rds file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pyirtq.core.checks import to_str_list
from pyirtq.core.errors import PyirtqWarning
from pyirtq.core.messages import to_message

_CONVERTERS: Mapping[str, Callable[[str], object]] = frozendict(
    notes=to_message, warnings=PyirtqWarning, files=Path
)


def restore_provenance(components: Mapping[str, Any]) -> dict[str, Any]:
    """Return `components` with the types of notes, warnings and files, which R stores as text."""
    restored = dict(components)
    for name, convert in _CONVERTERS.items():
        texts = components.get(name, [])
        restored[name] = list(map(convert, to_str_list(texts, name))) if len(texts) else []
    return restored
