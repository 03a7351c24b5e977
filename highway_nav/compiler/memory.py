"""Intrinsics that ask memory for data before a kernel needs it."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from highway_nav.compiler.jit import inline, intrinsic

CACHE_LINE = 64
"""[bytes]"""


@intrinsic
def fetch(_: Any, address: Any) -> Any:
    """A hint to the CPU, which does no harm at any address."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(values[0], cgutils.voidptr_t), word(0), word(2), word(1)])

    return types.void(types.int64), generate


@intrinsic
def item_address(_: Any, values: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, operands[0])
        return builder.add(
            builder.ptrtoint(array.data, ir.IntType(64)), builder.mul(operands[1], array.itemsize)
        )

    return types.int64(values, types.int64), generate


@intrinsic
def bundle_address(_: Any, bundle: Any) -> Any:
    return types.int64(bundle), lambda context, builder, signature, operands: operands[0]


@inline
def fetch_item(values: Any, index: int) -> None:
    fetch(item_address(values, index))


@inline
def copy_record(target: Any, place: int, source: Any, index: int) -> None:
    target[place] = source[index]


@inline
def fetch_range(values: Any, first: int, end: int) -> None:
    """Ask memory for these items. A batch's maps outgrow the cache, and misses then wait side by side."""
    for address in range(item_address(values, first), item_address(values, end) + CACHE_LINE - 1, CACHE_LINE):
        fetch(address)
