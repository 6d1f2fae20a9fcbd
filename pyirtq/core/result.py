"""The base class of every result that is a list in R."""

import functools
import sys
from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, cast, dataclass_transform

lazy from plotnine import ggplot

from pyirtq.core.errors import InputError
from pyirtq.core.messages import format_values
from pyirtq.core.printing import format_components
lazy from pyirtq.plots.dispatch import draw_result

R_CLASSES: dict[str, type[Result]] = {}
"""The result classes imported so far, by their class name in R."""
PYTHON_CLASSES: dict[str, type[Result]] = {}
"""The same for all result classes, by their name in Python."""


class NamedList(dict[Any, Any]):
    """A dict whose keys are attributes too, with underscores for dots: `groups.Group1.par_est`."""

    def __getattr__(self, name: str) -> Any:
        for key, value in self.items():
            if _to_attribute_name(key) == name and not name.startswith("_"):
                return value
        raise AttributeError(f"{name!r} is not among the keys {format_values(self, 50)}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, map(_to_attribute_name, self))]


def add_attribute_access(value: Any) -> Any:
    """Return `value` with each plain dict, also in a dict or a list of dicts, as a `NamedList`."""
    if type(value) is dict:
        return NamedList({key: add_attribute_access(element) for key, element in value.items()})
    if type(value) is list and any(type(element) is dict for element in value):
        return list(map(add_attribute_access, value))
    return value


def _to_attribute_name(key: object) -> str:
    return str(key).replace(".", "_")


@dataclass(frozen=True)
class _LazyComponent:
    build: Callable[..., Any]
    arguments: tuple[Any, ...]


def make_lazy[T](build: Callable[..., T], *arguments: Any) -> T:
    """Return a component that is built on first access. `build` and `arguments` must pickle."""
    return cast(T, _LazyComponent(build, arguments))


def r_key(key: str) -> Any:
    """Declare R's spelling of a component: `par_est: pd.DataFrame = r_key("par.est")`."""
    return key


def _make_property(attribute: str) -> property:
    def get_component(result: Result) -> Any:
        value = result._components.get(attribute)
        if isinstance(value, _LazyComponent):
            value = result._components[attribute] = add_attribute_access(
                value.build(*value.arguments)
            )
        return value

    return property(get_component)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(r_key,))
class Result(Mapping[str, Any]):
    """A read-only mapping with R's keys in R's order: `fit["par.est"]` is `fit.par_est`.

    A subclass annotates its components in R's order, and names its R class if it has one:
    `class Ctt(Result, r_class="ctt")`. Names that start with an underscore are private
    state: they are not keys, and they are None in a result that came from R.
    """

    r_class: ClassVar[str | None] = None
    matrices_in_r: ClassVar[tuple[str, ...]] = ()
    """Keys of the frames that are matrices in R, which matters when a result is saved for R."""
    models_in_r: ClassVar[tuple[str, ...]] = ()
    """Keys of the fitted model objects, which can't be saved for R."""
    _attributes: ClassVar[dict[str, str]] = {}
    _components: dict[str, Any]

    def __init_subclass__(cls, r_class: str | None = None) -> None:
        cls._attributes = dict(cls._attributes)
        # Annotations are never evaluated: `pd.Series[float]` is valid for type checkers only.
        for name, annotation in get_annotations(cls, format=Format.STRING).items():
            if annotation.startswith("ClassVar"):
                continue
            if not name.startswith("_"):
                cls._attributes[cls.__dict__.get(name, name)] = name
            setattr(cls, name, _make_property(name))
        PYTHON_CLASSES[cls.__name__] = cls
        if r_class:
            cls.r_class = r_class
            R_CLASSES[r_class] = cls

    def __init__(self, **components: Any) -> None:
        unmatched = components.keys() ^ self._attributes.values()
        if unmatched and (
            invalid_names := [name for name in unmatched if not name.startswith("_")]
        ):
            raise TypeError(
                f"{type(self).__name__} has missing or unknown components: {sorted(invalid_names)}"
            )
        self.__dict__["_components"] = {
            name: value if name.startswith("_") else add_attribute_access(value)
            for name, value in components.items()
        }

    @classmethod
    def from_r(cls, components: Mapping[str, Any]) -> Self:
        """Build the result from the components of R's list; those it lacks are None."""
        values = {name: components.get(key) for key, name in cls._attributes.items()}
        for name, nested_class in _get_nested_classes(cls).items():
            if isinstance(value := values.get(name), dict):
                values[name] = nested_class.from_r(value)
        return cls(**values)

    def __getitem__(self, key: str) -> Any:
        if key not in self._attributes:
            raise KeyError(f"{key!r} is not among {format_values(self, maximum=50)}")
        return getattr(self, self._attributes[key])

    def __contains__(self, key: object) -> bool:
        return key in self._attributes

    def __iter__(self) -> Iterator[str]:
        return iter(self._attributes)

    def __len__(self) -> int:
        return len(self._attributes)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is read-only; dict(result) gives a copy.")

    # Tables have no single truth value, so Mapping's comparison by content can't work.
    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return self.to_string()

    def to_string(self) -> str:
        """Return the report that R prints. Subclasses take the options of their `print` method."""
        return format_components(self)

    def plot(self, *args: Any, **options: Any) -> ggplot:
        """Draw the result; the options are those of its plot method in R."""
        return draw_result(self, *args, **options)


@functools.cache
def _get_nested_classes(result_class: type[Result]) -> dict[str, type[Result]]:
    """Return the classes of the components that are results themselves, by attribute name."""
    nested_classes = {}
    for base in reversed(result_class.__mro__):
        namespace = vars(sys.modules[base.__module__])
        for name, annotation in get_annotations(base, format=Format.STRING).items():
            for alternative in annotation.split(" | "):
                candidate = namespace.get(alternative.partition("[")[0])
                if isinstance(candidate, type) and issubclass(candidate, Result):
                    nested_classes[name] = candidate
    return nested_classes


def get_method(result: object, generic: str) -> Callable[..., Any]:
    """Return the method of `result` that implements R's `generic`."""
    if not isinstance(result, Result) or not hasattr(result, generic):
        raise InputError(
            t"`{generic}` is not defined for a {type(result).__name__}. "
            t"Pass the result of a pyirtq function that has a `{generic}` method."
        )
    return cast(Callable[..., Any], getattr(result, generic))
