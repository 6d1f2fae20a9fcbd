from pathlib import Path

from hypothesis import strategies as st

SAMPLES = Path(__file__).parents[2] / "r_reference" / "files"
FIELD_FILES = Path(__file__).parent / "field"


def write_file(directory, content, name="table.csv", encoding="utf-8"):
    file = directory / name
    file.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return file


@st.composite
def draw_corrupted(draw, content):
    """Return `content` with a few byte ranges replaced by edge cases."""
    edge_cases = b'- 0 9 nan inf 1e999 99999 * " , ; . \xb2 \xff \x00'.split()
    replacements = st.sampled_from([*edge_cases, b"", b" ", b"\t", b"\n", b"\r"]) | st.binary(
        max_size=3
    )
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(content)))
        content = content[:start] + draw(replacements) + content[start + draw(st.integers(0, 12)) :]
    return content
