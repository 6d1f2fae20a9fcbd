import pytest

import pyirtq


@pytest.fixture(scope="module", autouse=True)
def _enter_directory_with_saved_files(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("properties"))
        pyirtq.write_rds(pyirtq.ctt(pyirtq.load_lsat6()), "saved.rds")
        pyirtq.load_rating_panel().to_csv("saved.csv", index=False)
        yield
