"""Replay the examples of the installed irtQ's help pages, and write the counts for the docs."""

import argparse
import contextlib
import json
import math
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pyirtq.parity.diagnosis import DIFFERS
from pyirtq.parity.script_recording import Recording, load_recording, record_script
from pyirtq.parity.script_replay import replay_recording
from pyirtq.rbridge.session import get_shared_session

COUNTS_PATH = Path(__file__).resolve().parents[1] / "r_reference" / "help_pages.json"

_WRITE_EXAMPLES = """function(directory) {
  pages <- tools::Rd_db("irtQ")
  Map(tools::Rd2ex, pages, file.path(directory, sub("Rd$", "R", names(pages))))
}"""


def write_scripts(directory: Path, readme: Path | None) -> list[Path]:
    """Write one script per help page with examples, and one with the code of `readme`."""
    get_shared_session().call(_WRITE_EXAMPLES, directory)
    get_shared_session().close()
    if readme:
        blocks = re.findall(
            r"^``` ?r\n(.*?)^```", readme.read_text("utf-8"), re.DOTALL | re.MULTILINE
        )
        code = "".join(block for block in blocks if "install" not in block.partition("(")[0])
        (directory / "README.R").write_text(code, "utf-8")
    scripts = sorted(directory.glob("*.R"))
    for script in scripts:
        # `example()` attaches the package. The seed makes the counts reproducible.
        script.write_text(f"library(irtQ); set.seed(1); {script.read_text('utf-8')}", "utf-8")
    return scripts


def get_recording(script: Path, directory: Path) -> Recording:
    """Return the recording in `directory`, or run `script` to create it."""
    with contextlib.suppress(FileNotFoundError):
        return load_recording(directory)
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    # Some examples write files to the working directory.
    with contextlib.chdir(script.parent):
        return record_script(script, directory, math.inf)


def format_counts() -> str:
    """Return the section of docs/parity.md that reports the stored counts."""
    stored = json.loads(COUNTS_PATH.read_text(encoding="utf-8"))
    rows = ["| Verdict | Calls |", "|---|--:|"]
    rows += [f"| {verdict} | {count} |" for verdict, count in stored["verdicts"].items()]
    causes = ", ".join(
        f"[{cause}](differences.md#{cause.lower()}) ({count})"
        for cause, count in stored["causes"].items()
    )
    introduction = (
        f"[`compare_script`](proof.md#with-a-whole-script) on {len(stored['scripts'])} scripts: "
        f"the examples of every help page of the unmodified irtQ {stored['irtQ']} from CRAN, "
        f"except those marked as not to be run, and the code of its README. They make "
        f"{sum(stored['verdicts'].values())} calls, replayed under pyirtq's default configuration. "
        "Plots are built but not compared. To repeat the run: "
        "`python tools/help_pages.py --cache DIRECTORY --readme PATH`."
    )
    sections = [introduction, "\n".join(rows), f"The cited records, with their calls: {causes}."]
    return "\n\n".join(["## Examples of irtQ", *sections])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", metavar="PAGE", help="only these; write no counts")
    parser.add_argument("--cache", type=Path, required=True, help="directory for R's recordings")
    parser.add_argument("--readme", type=Path, help="README.md of irtQ's source package")
    options = parser.parse_args()
    verdicts, causes = Counter({DIFFERS: 0}), Counter()
    versions, has_errors = {}, False
    with tempfile.TemporaryDirectory() as directory:
        scripts = write_scripts(Path(directory), options.readme)
        for script in scripts:
            if options.pages and script.stem not in options.pages:
                continue
            recording = get_recording(script, options.cache.absolute() / script.stem)
            comparison = replay_recording(recording, script.name, {})
            print(f"{script.stem}: {comparison.verdict}", flush=True)
            verdicts.update(comparison.table["verdict"])
            for call_comparison in filter(None, comparison.comparisons):
                causes.update(call_comparison.citations["id"])
            versions |= comparison.versions
            has_errors |= comparison.error is not None
    if not options.pages:
        counts = {
            "irtQ": versions["irtQ"],
            "scripts": [script.stem for script in scripts],
            "verdicts": dict(verdicts.most_common()),
            "causes": dict(causes.most_common()),
        }
        COUNTS_PATH.write_text(json.dumps(counts, indent=1) + "\n", encoding="utf-8")
    return int(has_errors or verdicts[DIFFERS] > 0)


if __name__ == "__main__":
    sys.exit(main())
