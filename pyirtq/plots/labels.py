"""Truncation of long ids in plot labels."""

_MAX_LABEL_LENGTH = 32


def shorten_label(name: str) -> str:
    """Elide the middle of a long `name`, since ids often differ only at one end."""
    half = _MAX_LABEL_LENGTH // 2
    return name if len(name) <= _MAX_LABEL_LENGTH else f"{name[: half - 1]}…{name[-half:]}"
