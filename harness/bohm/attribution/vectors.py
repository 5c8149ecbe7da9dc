"""Eight floats that compiled code handles as one value, without a loop or a branch.

Numba does not vectorise loops this short, so these few operations are spelled out in LLVM's portable vector type.
LLVM maps them to whatever the processor has, and the order of additions is fixed, so results are the same on all.
A vector supports `+` and `*` with a vector or a float on the right. None of this can be called from Python.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_ZEROS = ir.Constant(_FLOATS, None)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="bohm_vector")


_VECTOR: Any = _VectorType()
register_model(_VectorType)(lambda manager, vector: models.PrimitiveModel(manager, vector, _FLOATS))


def _operation(result: Any, emit: Callable[..., Any]) -> Any:
    """An intrinsic whose body is `emit(builder, *arguments)`. An array arrives as a pointer to its first item."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        packed = zip(signature.args[0], cgutils.unpack_tuple(builder, arguments[0]), strict=True)
        values = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in packed
        ]
        value = emit(builder, *values)
        return context.get_dummy_value() if result == types.none else value

    return intrinsic(lambda _, *kinds: (result(types.StarArgTuple.from_types(kinds)), generate))


def _integers(values: Iterable[int]) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), list(values))


def _spread(builder: Any, value: Any) -> Any:
    """A number repeated in every place; a vector as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, WIDTH), None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _integers([0] * WIDTH))


def _address(builder: Any, array: Any, start: Any) -> Any:
    return builder.bitcast(builder.gep(array, [start]), _FLOATS.as_pointer())


def _replaced(builder: Any, vector: Any, place: Any, value: Any) -> Any:
    one_bit = builder.shl(ir.IntType(WIDTH)(1), builder.trunc(place, ir.IntType(WIDTH)))
    return builder.select(
        builder.bitcast(one_bit, ir.VectorType(ir.IntType(1), WIDTH)), _spread(builder, value), vector
    )


def _total(builder: Any, vector: Any) -> Any:
    for step in (4, 2, 1):
        vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, _integers(i ^ step for i in range(WIDTH))))
    return builder.extract_element(vector, ir.IntType(32)(0))


def _running_total(builder: Any, vector: Any) -> Any:
    for step in (1, 2, 4):
        shifted = builder.shuffle_vector(_ZEROS, vector, _integers(range(WIDTH - step, 2 * WIDTH - step)))
        vector = builder.fadd(vector, shifted)
    return vector


def _first_above(builder: Any, vector: Any, value: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", vector, _spread(builder, value)), ir.IntType(WIDTH))
    return builder.cttz(builder.zext(bits, ir.IntType(64)), cgutils.true_bit)


def _extreme(comparison: str) -> Any:
    def emit(builder: Any, vector: Any, other: Any) -> Any:
        other = _spread(builder, other)
        return builder.select(builder.fcmp_ordered(comparison, vector, other), vector, other)

    return _operation(_VECTOR, emit)


load = _operation(_VECTOR, lambda builder, array, start: builder.load(_address(builder, array, start), align=8))
store = _operation(
    types.none, lambda builder, array, start, vector: builder.store(vector, _address(builder, array, start), align=8)
)
replaced = _operation(_VECTOR, _replaced)
total = _operation(types.float64, _total)
running_total = _operation(_VECTOR, _running_total)
first_above = _operation(types.int64, _first_above)  # there must be one
minimum, maximum = _extreme("<"), _extreme(">")
_add = _operation(_VECTOR, lambda builder, vector, other: builder.fadd(vector, _spread(builder, other)))
_multiply = _operation(_VECTOR, lambda builder, vector, other: builder.fmul(vector, _spread(builder, other)))

overload(operator.add, inline="always")(lambda a, b: (lambda a, b: _add(a, b)) if a == _VECTOR else None)
overload(operator.mul, inline="always")(lambda a, b: (lambda a, b: _multiply(a, b)) if a == _VECTOR else None)
