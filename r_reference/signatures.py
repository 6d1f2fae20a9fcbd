"""Records the `formals()` of every ported function and method, for goldens/signatures.json."""

from typing import Any

from pyirtq.parity.calls import PORTED
from pyirtq.parity.comparer import Rules
from pyirtq.parity.versions import get_r_versions
from pyirtq.rbridge.session import RSession
from r_reference.golden_files import make_entry

SUITE = "signatures"
PACKAGES = ("irtQ", "eatPrep")
PLOT_METHODS = ("plot.info", "plot.traceline", "plot.irtfit", "plot.find_cut")

# A generic's arguments are those of its default method, or else of that for a fit. An argument
# without a default is recorded with the name `required`.
_GET_FORMALS = """function(package, name) {
  namespace <- asNamespace(package)
  method <- Find(Negate(is.null), as.list(namespace)[paste0(name, c(".default", ".est_irt", ""))])
  lapply(formals(method), function(default) {
    if (identical(default, quote(expr = ))) as.name("required") else eval(default, baseenv())
  })
}"""


def record_signatures(session: RSession) -> dict[str, Any]:
    for package in PACKAGES:
        session.require(package)
    ported = [original for original in PORTED.values() if original[0] in PACKAGES]
    entries = {
        name: make_entry(session.run(_GET_FORMALS, package, name), package, Rules())
        for package, name in (*ported, *(("irtQ", method) for method in PLOT_METHODS))
    }
    return {"provenance": get_r_versions(session, PACKAGES, suite=SUITE), "cases": entries}
