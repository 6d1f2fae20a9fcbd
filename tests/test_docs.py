import inspect
import re
from pathlib import Path

import pytest

import pyirtq
from tools.doc_examples import find_code_blocks
from tools.doc_tables import format_page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FUNCTIONS = [name for name in pyirtq.__all__ if inspect.isfunction(getattr(pyirtq, name))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if find_code_blocks(p, "python")], ids=lambda p: p.name
)
@pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning", "ignore:Saving|Filename:UserWarning")
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in find_code_blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assert names.keys() - {"__builtins__"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pictures_exist(page):
    targets = re.findall(r"\]\((?!http|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", ["api.md", "differences.md"])
def test_a_generated_page_is_current(name):
    assert (ROOT / "docs" / name).read_text("utf-8") == format_page(name), "run tools/doc_tables.py"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_documents_each_argument_and_has_an_example(name):
    function = getattr(pyirtq, name)
    assert ">>>" in function.__doc__
    arguments = inspect.signature(function).parameters
    assert [a for a in arguments if not re.search(rf"\b{a}\b", function.__doc__)] == []
