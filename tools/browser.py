"""Headless Chromium, for the tests and the picture of the HTML pages."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")

_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--hide-scrollbars"]
_OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def open_in_chromium(page: Path, *extra_flags: str) -> str:
    """Open `page` with `extra_flags`, such as `--dump-dom`, and return Chromium's stdout."""
    # Chromium won't start as root with its sandbox.
    sandbox_flags = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile_directory:
        flags = [
            *_FLAGS,
            *_OFFLINE_FLAGS,
            *sandbox_flags,
            f"--user-data-dir={profile_directory}",
            *extra_flags,
        ]
        command = [str(CHROMIUM), *flags, page.resolve().as_uri()]
        return subprocess.check_output(command, text=True, timeout=120, stderr=subprocess.DEVNULL)
