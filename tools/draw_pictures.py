"""Redraw docs/images from the `make_pictures()` of each module in tools/pictures."""

import importlib
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))
    families = sorted(path.stem for path in (ROOT / "tools" / "pictures").glob("*.py"))
    for family in sys.argv[1:] or families:
        module = importlib.import_module(f"tools.pictures.{family}")
        for name, picture in module.make_pictures().items():
            picture.save(ROOT / "docs" / "images" / f"{name}.png", dpi=90, verbose=False)
