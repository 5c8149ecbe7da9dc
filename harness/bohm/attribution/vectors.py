"""Eight floats that compiled code handles as one value, without a loop or a branch.

Numba does not vectorise loops this short, so these few operations are spelled out in LLVM's portable vector type.
LLVM maps them to whatever the processor has. None of them can be called from Python.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from bohm.attribution.layout import WIDTH

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)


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


def _multiply_add(builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f64")
    return builder.call(function, [_spread(builder, operand) for operand in operands])


def _running_total(builder: Any, vector: Any) -> Any:
    # Each upper half adds the last item of its lower half. Shifting in zeros instead is much slower on AMD Zen.
    for step in (1, 2, 4):
        lasts = builder.shuffle_vector(vector, vector, _integers((i & -2 * step) + step - 1 for i in range(WIDTH)))
        vector = _multiply_add(
            builder, lasts, ir.Constant(_FLOATS, [float(i & step > 0) for i in range(WIDTH)]), vector
        )
    return vector


def _first_above(builder: Any, vector: Any, value: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_unordered(">", vector, _spread(builder, value)), ir.IntType(WIDTH))
    return builder.cttz(builder.zext(bits, ir.IntType(32)), cgutils.true_bit)


def _store(builder: Any, array: Any, start: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, array, start), align=8)


# load(array, start) and store(array, start, vector)
load = _operation(_VECTOR, lambda builder, array, start: builder.load(_address(builder, array, start), align=8))
store = _operation(types.none, _store)
# multiply(vector, x) and multiply_add(vector, x, y), where x and y are vectors or floats
multiply = _operation(_VECTOR, lambda builder, vector, other: builder.fmul(vector, _spread(builder, other)))
multiply_add = _operation(_VECTOR, _multiply_add)
# replaced(vector, place, float) and item(vector, place)
replaced = _operation(_VECTOR, _replaced)
item = _operation(types.float64, lambda builder, vector, place: builder.extract_element(vector, place))
maximum = _operation(
    _VECTOR, lambda builder, one, other: builder.select(builder.fcmp_ordered(">", one, other), one, other)
)
total = _operation(types.float64, _total)
running_total = _operation(_VECTOR, _running_total)
# first_above(vector, float) is the place of the first item that is larger or NaN. There must be one.
first_above = _operation(types.uint32, _first_above)
