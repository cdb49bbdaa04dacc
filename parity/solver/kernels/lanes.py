"""Eight doubles, or sixteen singles, as one value, for loops that LLVM does not vectorise well.

LLVM lowers these to whatever vector registers the processor has. A kernel that steps by
`width(row)` and starts its sums from `zero(row)` serves both precisions.
Nothing checks that a row is contiguous, so kernels must be given arrays in C order.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from parity.model.arrays import Array
from parity.solver.kernels import inlined

WIDTH, LANES = 8, 16  # of doubles, and of singles
_LINE = 64  # bytes
INT = ir.IntType(32)
_FAST = ("contract", "nsz")


class Lanes(types.Type):
    """Supports +, −, × and /, and `smaller` and `larger`, lane by lane or with one number."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 8 * _LINE // dtype.bitwidth
        self.code = f"v{self.count}f{dtype.bitwidth}"  # as in the names of LLVM's functions
        super().__init__(self.code)

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.DoubleType() if self.count == WIDTH else ir.FloatType(), self.count)


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def aligned(
    values: Array | float | None, shape: tuple[int, ...] = (), dtype: Any = np.float64
) -> Array:
    """A contiguous copy that starts on a cache line, so that no load straddles two.

    None leaves it unset.
    """
    shape = shape or np.shape(values)  # type: ignore[arg-type]
    size = math.prod(shape)
    room = np.empty(size + 2 * WIDTH, dtype)
    start = -room.ctypes.data % _LINE // room.itemsize
    copy = room[start : start + size].reshape(shape)
    if values is not None:
        copy[...] = values
    return copy


def repeated(builder: Any, value: Any, count: int) -> Any:
    empty = ir.VectorType(value.type, count)(None)
    first = builder.insert_element(empty, value, INT(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(INT, count)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), arguments, **flags
    )


def _access(context: Any, builder: Any, kind: Any, row: Any, start: Any, stop: Any) -> Any:
    """The address of row[start], whether all lanes are before `stop`, and which are."""
    address = builder.gep(context.make_array(kind)(context, builder, row).data, [start])
    room, lanes = builder.sub(stop, start), Lanes(kind.dtype)
    positions = ir.VectorType(room.type, lanes.count)(list(range(lanes.count)))
    mask = builder.icmp_signed("<", positions, repeated(builder, room, lanes.count))
    whole = builder.icmp_signed(">=", room, room.type(lanes.count))
    return builder.bitcast(address, lanes.vector.as_pointer()), whole, mask


@intrinsic
def load(_: Any, row: Any, start: Any, stop: Any) -> Any:
    """The lanes from row[start] on, of a contiguous row, with zeros from `stop` on."""
    lanes = Lanes(row.dtype)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address, whole, mask = _access(context, builder, row, *arguments)
        result = cgutils.alloca_once(builder, lanes.vector)
        with builder.if_else(whole, likely=True) as (plain, masked):
            with plain:
                builder.store(builder.load(address, align=4), result)
            with masked:
                name, kind = f"llvm.masked.load.{lanes.code}.p0", lanes.vector
                part = _call(builder, name, kind, address, INT(4), mask, kind(None))
                builder.store(part, result)
        return builder.load(result)

    return lanes(row, types.intp, types.intp), emit


@intrinsic
def store(_: Any, row: Any, start: Any, stop: Any, value: Any) -> Any:
    """Write the lanes from row[start] on, of a contiguous row, but nothing from `stop` on."""
    lanes = Lanes(row.dtype)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address, whole, mask = _access(context, builder, row, *arguments[:3])
        with builder.if_else(whole, likely=True) as (plain, masked):
            with plain:
                builder.store(arguments[3], address, align=4)
            with masked:
                name = f"llvm.masked.store.{lanes.code}.p0"
                _call(builder, name, ir.VoidType(), arguments[3], address, INT(4), mask)
        return context.get_dummy_value()

    return types.none(row, types.intp, types.intp, lanes), emit


@intrinsic
def prefetch(_: Any, row: Any, start: Any) -> Any:
    """Ask for row[start] to be brought into the cache. It is harmless beyond the row's end."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = _access(context, builder, row, arguments[0], arguments[1], arguments[1])[0]
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, INT(0), INT(2), INT(1))
        return context.get_dummy_value()

    return types.none(row, types.intp), emit


@intrinsic
def flat(_: Any, table: Any, size: Any) -> Any:
    """The first entries of a contiguous table, as one row. It does not keep the table alive."""
    kind = table.copy(ndim=1)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        source = context.make_array(table)(context, builder, arguments[0])
        row, size = context.make_array(kind)(context, builder), source.itemsize
        context.populate_array(
            row, data=source.data, shape=[arguments[1]], strides=[size], itemsize=size, meminfo=None
        )
        return row._getvalue()

    return kind(table, types.intp), emit


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """One number in every lane: singles if it is one, and otherwise doubles."""
    lanes = Lanes(value if value == types.float32 else types.float64)
    return lanes(lanes.dtype), lambda _, builder, __, one: repeated(builder, one[0], lanes.count)


@intrinsic
def zero(_: Any, row: Any) -> Any:
    """0 in every lane, in the precision of an array."""
    return Lanes(row.dtype)(row), lambda *_: Lanes(row.dtype).vector(None)


@intrinsic
def width(_: Any, row: Any) -> Any:
    """The number of lanes, in the precision of an array."""
    return types.intp(row), lambda context, *_: context.get_constant(
        types.intp, Lanes(row.dtype).count
    )


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        name, number = f"llvm.vector.reduce.fadd.{value.code}", value.vector.element
        return _call(builder, name, number, number(0), *arguments, fastmath=("reassoc", "nsz"))

    return value.dtype(value), emit


@intrinsic
def largest(_: Any, value: Any) -> Any:
    """The greatest of the lanes."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fmax.{value.code}"
        return _call(builder, name, value.vector.element, *arguments, fastmath=("nnan", "nsz"))

    return value.dtype(value), emit


@intrinsic
def root(_: Any, value: Any) -> Any:
    """The square root of each lane."""
    return value(value), lambda _, builder, __, one: _call(
        builder, f"llvm.sqrt.{value.code}", value.vector, *one
    )


@inlined
def get(row: Array, start: int) -> Any:
    """`load`, where every lane is known to be within the row."""
    return load(row, start, start + width(row))


@inlined
def put(row: Array, start: int, value: Any) -> None:
    store(row, start, start + width(row), value)


@inlined
def magnitude(value: Any) -> Any:
    return larger(value, 0.0 - value)


def smaller(left: Any, right: Any) -> Any:
    """The lesser in each lane. Only kernels can call it."""


def larger(left: Any, right: Any) -> Any:
    """The greater in each lane. Only kernels can call it."""


def above(left: Any, right: Any) -> Any:
    """1 in each lane where the first is greater, and otherwise 0. Only kernels can call it."""


def _define(function: Any, emit: Callable[..., Any]) -> None:
    def result(a: Any, b: Any) -> Any:
        lanes, other = (a, b) if isinstance(a, Lanes) else (b, a)
        fits = isinstance(lanes, Lanes) and (other == lanes or isinstance(other, types.Float))
        return lanes if fits else None

    def lower(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        lanes = signature.return_type
        operands = (
            value
            if kind == lanes
            else repeated(builder, context.cast(builder, value, kind, lanes.dtype), lanes.count)
            for value, kind in zip(pair, signature.args, strict=True)
        )
        return emit(builder, *operands)

    type_callable(function)(lambda _: result)
    for pair in (Lanes, Lanes), (Lanes, types.Float), (types.Float, Lanes):
        lower_builtin(function, *pair)(lower)


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), lambda b, x, y, op=_code: getattr(b, op)(x, y, flags=_FAST))
_define(smaller, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
_define(larger, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
_define(above, lambda b, x, y: b.uitofp(b.fcmp_ordered(">", x, y), x.type))
