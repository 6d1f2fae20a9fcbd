"""The population views have no difference that needs a predicate."""

from pyirtq.parity.records import Predicate

PREDICATES: dict[str, Predicate] = {}
