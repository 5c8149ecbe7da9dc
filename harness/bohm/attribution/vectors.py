"""Eight floats, or four, that compiled code handles as one value, without a loop or a branch.

Numba does not vectorise loops this short, so these few operations are spelled out in LLVM's portable vector type.
LLVM maps them to whatever the processor has. None of them can be called from Python. Each works at the width of its
first vector: a wider operand is cut to that, and a number is repeated.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from bohm.attribution.layout import WIDTH

Vector = Any


class _VectorType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(name=f"bohm_vector{width}")
        self.floats = ir.VectorType(ir.DoubleType(), width)


register_model(_VectorType)(lambda manager, vector: models.PrimitiveModel(manager, vector, vector.floats))
_WHOLE, _HALF = _VectorType(WIDTH), _VectorType(WIDTH // 2)


def _operation(emit: Callable[..., Any], result: Any = None) -> Any:
    """An intrinsic whose body is `emit(builder, *arguments)`, and whose type is by default its first argument's.

    An array arrives as a pointer to its first item.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        packed = zip(signature.args[0], cgutils.unpack_tuple(builder, arguments[0]), strict=True)
        values = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in packed
        ]
        value = emit(builder, *values)
        return context.get_dummy_value() if result == types.none else value

    return intrinsic(lambda _, *kinds: ((result or kinds[0])(types.StarArgTuple.from_types(kinds)), generate))


def _taken(builder: Any, vector: Any, places: Iterable[int]) -> Any:
    listed = list(places)
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(listed)), listed))


def _like(builder: Any, vector: Any, operand: Any) -> Any:
    if isinstance(operand.type, ir.VectorType):
        return _taken(builder, operand, range(vector.type.count))
    first = builder.insert_element(ir.Constant(vector.type, None), operand, ir.IntType(32)(0))
    return _taken(builder, first, [0] * vector.type.count)


def _load(builder: Any, array: Any, start: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(array, [start]), _WHOLE.floats.as_pointer()), align=8)


def _store(builder: Any, array: Any, start: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(builder.gep(array, [start]), vector.type.as_pointer()), align=8)


def _replaced(builder: Any, vector: Any, place: Any, value: Any) -> Any:
    places = ir.Constant(ir.VectorType(place.type, vector.type.count), list(range(vector.type.count)))
    is_there = builder.icmp_unsigned("==", places, _like(builder, places, place))
    return builder.select(is_there, _like(builder, vector, value), vector)


def _maximum(builder: Any, vector: Any, other: Any) -> Any:
    other = _like(builder, vector, other)
    return builder.select(builder.fcmp_ordered(">", vector, other), vector, other)


def _total(builder: Any, vector: Any) -> Any:
    while half := vector.type.count // 2:
        vector = builder.fadd(_taken(builder, vector, range(half)), _taken(builder, vector, range(half, 2 * half)))
    return builder.extract_element(vector, ir.IntType(32)(0))


def _multiply_add(builder: Any, vector: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(vector.type, [vector.type] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{vector.type.count}f64")
    return builder.call(function, [vector, *(_like(builder, vector, operand) for operand in operands)])


def _running_total(builder: Any, vector: Any) -> Any:
    # Each upper half adds the last item of its lower half. Shifting in zeros instead is much slower on AMD Zen.
    places = range(vector.type.count)
    for half in (half for half in (1, 2, 4) if half in places):
        lasts = _taken(builder, vector, ((place & -2 * half) + half - 1 for place in places))
        is_upper = ir.Constant(vector.type, [float(place & half > 0) for place in places])
        vector = _multiply_add(builder, lasts, is_upper, vector)
    return vector


def _first_above(builder: Any, vector: Any, value: Any) -> Any:
    is_above = builder.fcmp_ordered(">", vector, _like(builder, vector, value))
    bits = builder.bitcast(is_above, ir.IntType(vector.type.count))
    return builder.cttz(builder.zext(bits, ir.IntType(32)), cgutils.true_bit)


load = _operation(_load, _WHOLE)
store = _operation(_store, types.none)
lower_half = _operation(lambda builder, vector: _taken(builder, vector, range(WIDTH // 2)), _HALF)
item = _operation(lambda builder, vector, place: builder.extract_element(vector, place), types.float64)
replaced = _operation(_replaced)
multiply = _operation(lambda builder, vector, other: builder.fmul(vector, _like(builder, vector, other)))
multiply_add = _operation(_multiply_add)
maximum = _operation(_maximum)
total = _operation(_total, types.float64)
running_total = _operation(_running_total)
first_above = _operation(_first_above, types.uint32)  # the place of the first item that is larger; one must be
