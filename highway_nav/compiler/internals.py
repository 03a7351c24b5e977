"""The private parts of numba that shorten compiling, drop reference counting and attach the kernel cache.

If this module fails to import, or `install` raises, `jit.py` does without it.
"""

import gc
import inspect
import pickle
import secrets
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize, types
from numba.core.base import BaseContext
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import FunctionCache, NullCache
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler import Compiler, CompileResult, Flags
from numba.core.cpu import CPUTargetOptions
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from highway_nav.compiler.cache import KernelFiles, notify

NEWEST_TESTED = (0, 68)

# What is used or replaced below, with the number of parameters of each plain method.
_PARTS: list[tuple[Any, str, int | None]] = [
    (BaseContext, "insert_user_function", 4),
    (Compiler, "compile_extra", 2),
    (CompileResult, "_reduce", 1),
    (CompileResult, "_rebuild", None),
    (CPUDispatcher, "_compile_for_args", 3),
    (CPUDispatcher, "_insert", None),
    (CPUDispatcher, "get_call_template", 3),
    (CPUTargetOptions, "_nrt", None),
    (CPUTargetOptions, "no_cfunc_wrapper", None),
    (CPUTargetOptions, "no_cpython_wrapper", None),
    (Flags, "no_compile", None),
    (FunctionIdentity, "_unique_ids", None),
    (JITCodeLibrary, "_finalize_final_module", 1),
    (JITCodeLibrary, "_optimize_final_module", 1),
    (JITCodeLibrary, "has_dynamic_globals", None),
    (JITCPUCodegen, "magic_tuple", 1),
    (NullCache, "load_overload", 3),
    (NullCache, "save_overload", 3),
    (rtsys, "initialize", 1),
]


def install() -> None:
    """Raises if this numba differs from what the module expects."""
    for owner, name, parameters in _PARTS:
        part = getattr(owner, name)
        if parameters is not None and len(inspect.signature(part).parameters) != parameters:
            raise TypeError(f"{name} has other parameters")
    if not isinstance(vars(numba.njit(_trial)).get("_cache"), NullCache):
        raise TypeError("a dispatcher keeps its cache elsewhere")
    # numba names machine code by counters that restart in each process. Two kernels cached by different
    # processes could then share a name, and a process that loaded both would run one for the other.
    FunctionIdentity._unique_ids = iter(lambda: secrets.randbits(60), None)  # type: ignore[assignment]
    if numba.version_info.short > NEWEST_TESTED and kernel(_trial, allocates=False)(1) != 2:
        raise ArithmeticError("a trial kernel gave a wrong answer")


class _Cache(NullCache):
    """Whatever goes wrong here, the kernel is compiled and runs."""

    def __init__(self, files: KernelFiles) -> None:
        self._files = files

    @property
    def cache_path(self) -> str:
        return str(self._files.folder)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            code = self._files.read(self._files.key(sig, target_context.codegen().magic_tuple()))
            if code is not None:
                # numba's own cache first imports all that it could compile, which loading has no use for.
                rtsys.initialize(target_context)
                return CompileResult._rebuild(target_context, *pickle.loads(code))
        except Exception as error:
            notify(f"cannot load a cached kernel ({error}).")
        notify("compiling kernels; later runs load them from a cache.")
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        # Addresses, in the code or in the name of a function's type, mean nothing to another process.
        if cres.library.has_dynamic_globals or " at 0x" in str(sig):
            return
        try:
            key = self._files.key(sig, cres.codegen.magic_tuple())
            self._files.write(key, serialize.dumps(cres._reduce()))
        except Exception as error:
            _notify_uncached(getattr(error, "strerror", None) or error)


def _notify_uncached(reason: Any) -> None:
    notify(f"cannot cache kernels ({reason}), so the next run compiles too. NUMBA_CACHE_DIR sets the folder.")


class _NoCache(NullCache):
    def save_overload(self, sig: Any, cres: Any) -> None:
        _notify_uncached("no source file, or no folder to write in")


def _cache_for(function: Any) -> NullCache:
    if function.__closure__:  # What it captured is compiled in, and is no part of the source.
        return NullCache()
    try:
        return _Cache(KernelFiles(function, Path(FunctionCache(function).cache_path)))
    except (RuntimeError, OSError):
        return _NoCache()


class _LinkedOnly(JITCodeLibrary):
    """A helper is optimised and turned into machine code inside its kernels. Doing so alone too is wasted."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        """The compiler makes millions of objects and little garbage, so the collector only slows it."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(func)
        finally:
            if collecting:
                gc.enable()


class _HelperCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        context = self.state.targetctx
        self.state.library, self.state.flags.no_compile = _LinkedOnly(context.codegen(), func.__name__), True
        # numba knows a function by its entry point, which must be a built-in. Nothing calls this one.
        result = super().compile_extra(func)._replace(entry_point=object().__sizeof__)
        context.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


HELPER_OPTIONS: dict[str, Any] = {
    "pipeline_class": _HelperCompiler,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
    "_nrt": False,
}


def kernel(function: Any, allocates: bool, **options: Any) -> Any:
    options |= {"no_cfunc_wrapper": True, "_nrt": allocates}
    dispatcher = numba.njit(pipeline_class=_KernelCompiler, **options)(function)
    dispatcher._cache = _cache_for(function)
    return dispatcher


def helper(function: Any, **options: Any) -> Any:
    dispatcher = numba.njit(**options | HELPER_OPTIONS)(function)
    dispatcher._insert = lambda *_: None  # Python would otherwise jump to the missing wrapper.
    dispatcher._compile_for_args = _refuse_python_call
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(_widened, args)), kws)
    return dispatcher


def _widened(argument: Any) -> Any:
    """So that a helper is compiled once, not for each width and constant of its integers."""
    argument = types.unliteral(argument)
    return types.int64 if argument in types.signed_domain else argument


def _refuse_python_call(*_: Any) -> None:
    raise TypeError("a helper is called from kernels only")


@helper
def _increment(number: int) -> int:
    return number + 1


def _trial(number: int) -> int:
    return _increment(number)
