"""The first screen of the report that docs/committee-report.md writes."""

from pathlib import Path

from tools.browser import open_in_chromium
from tools.doc_examples import run_first_example


class ReportScreenshot:
    """Has the `save` method of a plot."""

    def save(self, path: Path, **_: object) -> None:
        with run_first_example("committee-report.md"):
            open_in_chromium(Path("report.html"), f"--screenshot={path}", "--window-size=1040,1480")


def make_pictures() -> dict[str, ReportScreenshot]:
    return {"report": ReportScreenshot()}
