"""Eight doubles as one value, for the loops that LLVM does not vectorise well by itself.

LLVM lowers these to whatever vector registers the processor has.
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

WIDTH = 8
_INT = ir.IntType(32)
_VECTOR, _MASK = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(1), WIDTH)
_FAST = ("contract", "nsz")


class Lanes(types.Type):
    """Supports +, −, × and /, and `smaller` and `larger`, lane by lane."""


LANES = Lanes("lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def aligned(values: Array | float, shape: tuple[int, ...] = ()) -> Array:
    """A contiguous copy that starts on a cache line, so that no load straddles two."""
    shape = shape or np.shape(values)
    size = math.prod(shape)
    room = np.empty(size + WIDTH)
    start = -room.ctypes.data // room.itemsize % WIDTH
    copy = room[start : start + size].reshape(shape)
    copy[...] = values
    return copy


def _repeated(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, WIDTH)(None)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT, WIDTH)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), arguments, **flags
    )


def _access(context: Any, builder: Any, kind: Any, row: Any, start: Any, stop: Any) -> Any:
    """The address of row[start], whether all lanes are before `stop`, and which are."""
    address = builder.gep(context.make_array(kind)(context, builder, row).data, [start])
    room = builder.sub(stop, start)
    positions = ir.VectorType(room.type, WIDTH)(list(range(WIDTH)))
    mask = builder.icmp_signed("<", positions, _repeated(builder, room))
    whole = builder.icmp_signed(">=", room, room.type(WIDTH))
    return builder.bitcast(address, _VECTOR.as_pointer()), whole, mask


@intrinsic
def load(_: Any, row: Any, start: Any, stop: Any) -> Any:
    """row[start : start + 8] of a contiguous row, with zeros from `stop` on."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address, whole, mask = _access(context, builder, row, *arguments)
        result = cgutils.alloca_once(builder, _VECTOR)
        with builder.if_else(whole, likely=True) as (plain, masked):
            with plain:
                builder.store(builder.load(address, align=8), result)
            with masked:
                name = "llvm.masked.load.v8f64.p0"
                part = _call(builder, name, _VECTOR, address, _INT(8), mask, _VECTOR(None))
                builder.store(part, result)
        return builder.load(result)

    return LANES(row, types.intp, types.intp), emit


@intrinsic
def store(_: Any, row: Any, start: Any, stop: Any, value: Any) -> Any:
    """Write row[start : start + 8] of a contiguous row, but nothing from `stop` on."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address, whole, mask = _access(context, builder, row, *arguments[:3])
        with builder.if_else(whole, likely=True) as (plain, masked):
            with plain:
                builder.store(arguments[3], address, align=8)
            with masked:
                name = "llvm.masked.store.v8f64.p0"
                _call(builder, name, ir.VoidType(), arguments[3], address, _INT(8), mask)
        return context.get_dummy_value()

    return types.none(row, types.intp, types.intp, LANES), emit


@intrinsic
def prefetch(_: Any, row: Any, start: Any) -> Any:
    """Ask for row[start] to be brought into the cache. It is harmless beyond the row's end."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = _access(context, builder, row, arguments[0], arguments[1], arguments[1])[0]
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(2), _INT(1))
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
    """One number in every lane."""
    return LANES(types.float64), lambda _, builder, __, arguments: _repeated(builder, *arguments)


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        name, double = "llvm.vector.reduce.fadd.v8f64", ir.DoubleType()
        return _call(builder, name, double, double(0), *arguments, fastmath=("reassoc", "nsz"))

    return types.float64(LANES), emit


@intrinsic
def largest(_: Any, value: Any) -> Any:
    """The greatest of the lanes."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.vector.reduce.fmax.v8f64", ir.DoubleType(), *arguments)

    return types.float64(LANES), emit


def smaller(left: Any, right: Any) -> Any:
    """The lesser in each lane. Only kernels can call it."""


def larger(left: Any, right: Any) -> Any:
    """The greater in each lane. Only kernels can call it."""


def _define(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a, b: LANES if a == b == LANES else None)
    lower_builtin(function, Lanes, Lanes)(lambda _, builder, __, pair: emit(builder, *pair))


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), lambda b, x, y, op=_code: getattr(b, op)(x, y, flags=_FAST))
_define(smaller, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
_define(larger, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
