import io
import tarfile

import pytest

from pyirtq import InputError, RUnavailableError, load_r_dataset, system_file

# In a fresh R session: scores <- 1:3 + 0; save(scores, file = ..., compress = FALSE, version = 2)
WORKSPACE = bytes.fromhex(
    "524458320a580a000000020004050300020300"
    "00000402000000010004000900000006"
    "73636f726573"
    "0000000e00000003"
    "3ff0000000000000"
    "4000000000000000"
    "4008000000000000"
    "000000fe"
)


def write_archive(path, files):
    with tarfile.open(path, "w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


@pytest.fixture
def archive(tmp_path):
    files = {
        "demo/DESCRIPTION": b"Package: demo\n",
        "demo/data/several.rda": WORKSPACE,
        "demo/inst/extdata/items.txt": b"content",
    }
    return write_archive(tmp_path / "demo_1.0.tar.gz", files)


def test_source_archive_is_read_without_r(archive, monkeypatch):
    monkeypatch.setenv("R_HOME", "no such directory")
    assert load_r_dataset("scores", package=str(archive)).tolist() == [1, 2, 3]
    assert system_file("extdata", "items.txt", package=archive).read_text() == "content"


def test_errors_list_what_the_package_has(archive):
    with pytest.raises(InputError, match=r"'score'.*'scores'"):
        load_r_dataset("score", package=archive)
    with pytest.raises(InputError, match=r"extdata/item\.txt.*'items\.txt'"):
        system_file("extdata", "item.txt", package=archive)


@pytest.mark.parametrize("member", ["../outside.txt", "demo/README"])
def test_other_archives_are_rejected(tmp_path, member):
    with pytest.raises(InputError, match=r"`package`.*source"):
        load_r_dataset("scores", package=write_archive(tmp_path / "other.tar.gz", {member: b"1"}))


@pytest.mark.r
def test_installed_package_is_read_through_r():
    assert load_r_dataset("women", package="datasets").shape == (15, 2)
    assert load_r_dataset("state.abb", package="datasets")[0] == "AL"
    assert "Package: stats" in system_file("DESCRIPTION", package="stats").read_text()
    with pytest.raises(InputError, match="data sets of datasets"):
        load_r_dataset("simMG", package="datasets")
    with pytest.raises(RUnavailableError, match=r"install\.packages"):
        system_file("extdata", package="notInstalledAnywhere")
