"""Sixteen float32s as one value in a kernel.

LLVM maps them onto whatever vector registers the CPU has. It does not vectorise loops this short itself.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

WIDTH = 16
ROW = WIDTH // 2

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT, _WORD = ir.IntType(32), ir.IntType(64)


class _PackType(types.Type):
    pass


_PACK = _PackType("float32x16")


@register_model(_PackType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, pack_type: _PackType) -> None:
        super().__init__(manager, pack_type, _VECTOR)


def _as_pack(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    if value_type is _PACK:
        return value
    single = context.cast(builder, value, value_type, types.float32)
    first = builder.insert_element(_VECTOR(None), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _elementwise(operation: Callable[..., Any], *operands: Any) -> Any:
    """An intrinsic's signature and body. A number stands for sixteen copies of itself."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return operation(builder, *(_as_pack(context, builder, *pair) for pair in pairs))

    return _PACK(*operands), generate


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, values: Any, start: Any) -> Any:
    """`values[start:start + 16]` of a contiguous float32 array."""
    return _PACK(values, types.int64), lambda c, builder, s, v: builder.load(
        _pointer(c, builder, s, v), align=4
    )


@intrinsic
def store(_: Any, values: Any, start: Any, pack: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        builder.store(operands[2], _pointer(context, builder, signature, operands), align=4)

    return types.void(values, types.int64, pack), generate


@intrinsic
def repeated(_: Any, value: Any) -> Any:
    return _elementwise(lambda builder, pack: pack, value)


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return _elementwise(lambda builder, a, b: builder.fadd(a, b), a, b)


@intrinsic
def divide(_: Any, a: Any, b: Any) -> Any:
    return _elementwise(lambda builder, a, b: builder.fdiv(a, b), a, b)


@intrinsic
def dot(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """a b + c d"""
    return _elementwise(lambda ir, a, b, c, d: ir.fadd(ir.fmul(a, b), ir.fmul(c, d)), a, b, c, d)


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where a > b, which NaN never is."""
    return _elementwise(
        lambda ir, a, b, c, d: ir.select(ir.fcmp_ordered(">", a, b), c, d), a, b, then, otherwise
    )
