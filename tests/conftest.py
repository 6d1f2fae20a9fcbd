import os

import pytest
from hypothesis import HealthCheck, settings

from pyirtq.rbridge.session import RUnavailableError, get_shared_session

os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def r():
    """A live R: `r.call("stats::isoreg", x, y)`."""
    try:
        return get_shared_session()
    except RUnavailableError as error:
        # CI sets this for its live run, where a missing R must not pass as a skip.
        if os.environ.get("PYIRTQ_REQUIRE_R"):
            raise
        pytest.skip(str(error))


@pytest.fixture(autouse=True)
def _skip_without_r_packages(request):
    """`@pytest.mark.r` skips without R, `@pytest.mark.r("irtQ")` also without that package."""
    for marker in request.node.iter_markers("r"):
        session = request.getfixturevalue("r")
        for package in marker.args:
            if not session.has_package(package):
                pytest.skip(f"R lacks the package {package}")
