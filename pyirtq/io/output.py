"""Atomic file writes."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyirtq.core.errors import InputError
from pyirtq.io.source import PathLike, to_path


@contextmanager
def write_atomically(path: PathLike, name: str = "path") -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds.

    A new file inherits the permissions of its directory and the umask, and an overwritten file
    keeps its mode. `name` is the argument that error messages cite.
    """
    target = to_path(path, name).resolve()
    # A rename is atomic only within a file system. `tempfile` would restrict access to the owner.
    temporary_path = target.parent / f".pyirtq-{secrets.token_hex(8)}{target.suffix}"
    try:
        is_overwrite = target.exists()
        temporary_path.touch(0o600 if is_overwrite else 0o666, exist_ok=False)
        try:
            yield temporary_path
            if is_overwrite:
                shutil.copymode(target, temporary_path)
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            t"Can't write {str(path)!r}: {error.strerror}. Check that its directory exists and "
            t"that no other program has the file open."
        ) from None
