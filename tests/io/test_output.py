import os

import pytest

from pyirtq.io.output import write_atomically

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")


def test_new_file_is_created_in_its_directory_with_the_default_mode(tmp_path):
    (reference := tmp_path / "reference").touch()
    with write_atomically(tmp_path / "new") as temporary_path:
        # Windows inherits permissions from the directory in which a file is created.
        assert temporary_path.parent == tmp_path
    assert (tmp_path / "new").stat().st_mode == reference.stat().st_mode


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_overwritten_file_keeps_its_mode(tmp_path, mode):
    (path := tmp_path / "existing").touch()
    path.chmod(mode)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)


def test_failed_write_leaves_only_the_previous_file(tmp_path):
    (path := tmp_path / "existing").write_text("previous")
    with pytest.raises(KeyboardInterrupt), write_atomically(path):
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["previous"]
