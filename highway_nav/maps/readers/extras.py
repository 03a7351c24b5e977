"""The readers' optional dependencies."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(f'reading it needs an extra: pip install "highway-nav[{extra}]"') from error
