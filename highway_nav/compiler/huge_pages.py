"""Moves the arrays of bundles into huge pages, on Linux.

Kernels read a map in scattered places. On small pages, each such read must first look up its page.
"""

import mmap
from collections.abc import Callable
from typing import Any

import numpy as np

from highway_nav.compiler.bundle import Bundle
from highway_nav.compiler.memory import CACHE_LINE

_PAGE = 2 << 20  # [bytes]


def in_huge_pages(value: Any) -> Any:
    """A copy of bundles, lists and dicts of arrays. Those of 64-bit numbers serve Python, and stay put."""
    sizes: list[int] = []
    _mapped(value, lambda values: sizes.append(values.nbytes + CACHE_LINE))
    if not hasattr(mmap, "MADV_HUGEPAGE") or sum(sizes) < _PAGE // 2:
        return value
    memory = mmap.mmap(-1, sum(sizes) + 2 * _PAGE, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_HUGEPAGE)
    room = np.frombuffer(memory, np.uint8)
    used = -room.ctypes.data % _PAGE

    def moved(values: np.ndarray) -> np.ndarray:
        nonlocal used
        copy = room[used : used + values.nbytes]
        copy[:], used = values.reshape(-1).view(np.uint8), used + values.nbytes + -values.nbytes % CACHE_LINE
        return copy.view(values.dtype).reshape(values.shape)

    return _mapped(value, moved)


def _mapped(value: Any, change: Callable[[np.ndarray], Any]) -> Any:
    """Where `change` returns None, the array stays."""
    if isinstance(value, np.ndarray) and value.size and value.dtype not in (np.float64, np.int64):
        changed = change(np.ascontiguousarray(value))
        return value if changed is None else changed
    if isinstance(value, Bundle):
        return type(value)(**_mapped(Bundle.__getstate__(value), change))
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    return [_mapped(item, change) for item in value] if isinstance(value, list | tuple) else value
