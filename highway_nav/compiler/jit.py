"""The decorators of all compiled code.

`kernel`  is called from Python and may allocate.
`hot`     is called from Python and may not allocate, which frees it from reference counting.
`helper`  is called from kernels only and may not allocate.
`inline`  is a `helper` small enough to be pasted into its callers.

With a numba whose private parts have changed, all four are plain `njit`, with no cache.
"""

from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any, TypeVar

import numba
from numba import extending

from highway_nav.compiler.cache import notify, source_hash

__all__ = ["OVERLOAD_OPTIONS", "helper", "hot", "inline", "intrinsic", "kernel", "source_hash"]

Function = TypeVar("Function", bound=Callable[..., Any])

_DISABLED = numba.config.DISABLE_JIT  # type: ignore[attr-defined]
_OPTIONS: dict[str, Any] = {"error_model": "numpy"}


def _checked_internals() -> ModuleType | None:
    try:
        from highway_nav.compiler import internals

        internals.install()
    except Exception as error:  # Private parts can change in any way.
        notify(
            f"numba {numba.__version__} has changed inside ({type(error).__name__}: {error}). Kernels are "
            "slower and compile in every run, until you upgrade highway-nav or install an older numba."
        )
        return None
    return internals


_internals = None if _DISABLED else _checked_internals()


def _refusing(function: Callable[..., Any]) -> Any:
    """Python cannot run the intrinsics and records of kernels. Importing them still works, for `--help`."""

    @wraps(function)
    def refuse(*_: Any, **__: Any) -> None:
        raise ImportError(
            "highway-nav's kernels cannot run without numba's compiler: unset NUMBA_DISABLE_JIT"
        )

    return refuse


def _plain(function: Callable[..., Any], **options: Any) -> Any:
    return _refusing(function) if _DISABLED else numba.njit(**options)(function)


def _kernel(allocates: bool) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        options = _OPTIONS | {"nogil": True}
        return (
            _internals.kernel(function, allocates, **options) if _internals else _plain(function, **options)
        )

    return decorate


def _helper(pasted: bool) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        options = _OPTIONS | {"forceinline": pasted}
        return _internals.helper(function, **options) if _internals else _plain(function, **options)

    return decorate


intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic
kernel, hot = _kernel(allocates=True), _kernel(allocates=False)
helper, inline = _helper(pasted=False), _helper(pasted=True)

# The `jit_options` of an `overload` or `overload_method` whose implementation should act as `inline`.
OVERLOAD_OPTIONS = _OPTIONS | {"forceinline": True} | (_internals.HELPER_OPTIONS if _internals else {})
