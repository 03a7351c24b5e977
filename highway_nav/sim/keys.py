"""Config keys, each declared once: its default, its check, and the field in which kernels find it."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, ClassVar, NamedTuple, get_type_hints

import numpy as np

from highway_nav import checks
from highway_nav.compiler.records import Record

# Every parameter is stored as float64, so that one kernel can draw them all.
Flag = Annotated[bool, np.float64]


class Span(Record):
    low: float
    high: float


class Key(NamedTuple):
    default: Any
    check: Callable[[str, Any], Any]  # from the key's name and a user's value to the checked value
    whole: bool = False  # A drawn value is a whole number.
    may_be_drawn: bool = True  # under `randomize`


def _or_none(check: Callable[[str, Any], Any]) -> Callable[[str, Any], Any]:
    return lambda name, value: math.nan if value is None else check(name, value)


def real(default: float, low: float = -math.inf, high: float = math.inf, optional: bool = False) -> Any:
    """If it is `optional`, kernels read None as NaN."""
    check = partial(checks.real, low=low, high=high)
    return Key(default, _or_none(check) if optional else check)


def integer(default: int, low: float, high: float = math.inf, optional: bool = False) -> Any:
    check = partial(checks.integer, low=low, high=high)
    return Key(default, _or_none(check) if optional else check, whole=True)


def flag(default: bool) -> Any:
    return Key(default, checks.flag, whole=True)


def weight(default: float) -> Any:
    """Of a reward term."""
    return real(default, -1e12, 1e12)


def seconds(default: float) -> Any:
    """A time limit, which may be infinite or None."""

    def check(name: str, value: Any) -> float:
        return value if isinstance(value, float) and value == math.inf else checks.real(name, value, 1e-3)

    return Key(default, _or_none(check))


def reals(default: list[float], low: float = -math.inf) -> Any:
    """As many numbers as the default has."""

    def check(name: str, value: Any) -> list[float]:
        numbers = checks.finite_array(name, value, (len(default),)).tolist()
        return [checks.real(f"each of {name}", number, low) for number in numbers]

    return Key(default, check)


def interval(default: list[float]) -> Any:
    return Key(default, checks.interval)


def span(
    default: Any, low: float, high: float = math.inf, spread: float = 0.0, optional: bool = False
) -> Any:
    """A range to draw from. One number stands for itself, give or take the share `spread`."""

    def check(name: str, value: Any) -> tuple[float, float]:
        if optional and value is None:
            return math.nan, math.nan
        if not isinstance(value, list):
            value = checks.real(name, value, low, high)
            return value * (1 - spread), value * (1 + spread)
        if len(value) == 2 and value[0] == value[1]:
            return check(name, checks.real(name, value[0], low, high))
        return checks.interval(name, value, low, high)

    return Key(default, check)


def unchecked(default: Any) -> Key:
    """A key that is checked by the code which uses it."""
    return Key(default, lambda _, value: value)


class Parameters(Record):
    """A record whose fields are config keys: `speed: float = real(4.0, 0, 100)`."""

    keys: ClassVar[dict[str, Key]] = {}  # in the order of the fields, with those of nested parameters

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        hints, cls.keys = get_type_hints(cls), {}
        for name in cls.dtype.names or ():
            cls.keys |= {name: getattr(cls, name)} if hasattr(cls, name) else hints[name].keys


def defaults(keys: Mapping[str, Key]) -> dict[str, Any]:
    return {name: checks.plain(key.default) for name, key in keys.items()}


def checked(keys: Mapping[str, Key], config: Mapping[str, Any]) -> dict[str, Any]:
    return {name: key.check(name, config[name]) for name, key in keys.items()}
