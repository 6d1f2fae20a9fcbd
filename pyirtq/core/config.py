"""The global configuration."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_value

type _Config = frozendict[str, bool]

_process_config: _Config = frozendict(r_defaults=False)
_local_config: ContextVar[_Config | None] = ContextVar("local_config", default=None)
"""Overrides `_process_config` in one thread or asyncio task."""


def get_config() -> dict[str, bool]:
    """Return a copy of the configuration that applies to the calling thread.

    Returns
    -------
    dict
        The settings of `set_config`, by name.

    Examples
    --------
    >>> from pyirtq import get_config
    >>> get_config()
    {'r_defaults': False}
    """
    return dict(_local_config.get() or _process_config)


def set_config(*, r_defaults: bool | None = None) -> None:
    """Change the configuration.

    A call from the main thread also applies to threads that have no configuration of their own.
    A call from another thread applies to that thread only, and a call inside `config_context`
    to that block only.

    Parameters
    ----------
    r_defaults : bool, optional
        True reproduces R's defaults, also for inputs on which they are inaccurate. None leaves
        the setting unchanged.

    Examples
    --------
    >>> from pyirtq import get_config, set_config
    >>> set_config(r_defaults=True)
    >>> get_config()
    {'r_defaults': True}
    >>> set_config(r_defaults=False)
    """
    global _process_config
    config = _make_config(r_defaults)
    if _local_config.get() is None and threading.current_thread() is threading.main_thread():
        _process_config = config
    else:
        _local_config.set(config)


@contextmanager
def config_context(*, r_defaults: bool | None = None) -> Iterator[None]:
    """Change the configuration of the calling thread for the duration of a `with` block.

    Parameters
    ----------
    r_defaults : bool, optional
        As in `set_config`.

    Examples
    --------
    >>> from pyirtq import config_context, get_config
    >>> with config_context(r_defaults=True):
    ...     get_config()
    {'r_defaults': True}
    """
    with _local_config.set(_make_config(r_defaults)):
        yield


def _make_config(r_defaults: object) -> _Config:
    if r_defaults is None:
        return frozendict(get_config())
    if not isinstance(r_defaults, bool):
        raise InputError(t"`r_defaults` is {format_value(r_defaults)}; give True or False.")
    return frozendict(r_defaults=r_defaults)
