"""Moving numbers between lanes."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from parity.solver.kernels.lanes import INT, WIDTH, Lanes, repeated


@intrinsic
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The `total` of each of four values, in a third of the steps."""
    four = types.UniTuple(a.dtype, 4)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def folded(left: Any, right: Any, run: int, size: int) -> Any:
            """Of the two side by side, each `run` lanes plus the next."""
            firsts = [i // run * 2 * run + i % run for i in range(size)]
            picks = (ir.VectorType(INT, size)([i + up for i in firsts]) for up in (0, run))
            return builder.fadd(*(builder.shuffle_vector(left, right, pick) for pick in picks))

        size = a.count
        first, second = (folded(values[i], values[i + 1], size // 2, size) for i in (0, 2))
        sums = folded(first, second, size // 4, size)
        while size > 4:
            size //= 2
            sums = folded(sums, sums, size // 4, size)
        lanes = [builder.extract_element(sums, INT(i)) for i in range(4)]
        return context.make_tuple(builder, four, lanes)

    return four(a, b, c, d), emit


@intrinsic
def halves(_: Any, singles: Any) -> Any:
    """Sixteen singles, as two values of eight doubles."""
    pair = types.UniTuple(Lanes(types.float64), 2)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        picks = (ir.VectorType(INT, WIDTH)(list(range(h, h + WIDTH))) for h in (0, WIDTH))
        parts = (builder.shuffle_vector(*arguments, *arguments, pick) for pick in picks)
        return context.make_tuple(builder, pair, [builder.fpext(p, pair[0].vector) for p in parts])

    return pair(singles), emit


@intrinsic
def joined(_: Any, first: Any, second: Any) -> Any:
    """Two values of eight doubles, as sixteen singles. Singles give the first back."""
    singles = Lanes(types.float32)

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        if first == singles:
            return arguments[0]
        both = builder.shuffle_vector(*arguments, ir.VectorType(INT, 16)(list(range(16))))
        return builder.fptrunc(both, singles.vector)

    return singles(first, second), emit


@intrinsic
def turn(_: Any, source: Any, i: Any, j: Any, factor: Any, target: Any) -> Any:
    """target[j : j + 8, i : i + 8] = factor · source[i : i + 8, j : j + 8]ᵀ.

    The rows of both must be contiguous.
    """

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def places(kind: Any, table: Any, top: Any, left: Any) -> Iterator[Any]:
            array = context.make_array(kind)(context, builder, table)
            vector = ir.VectorType(context.get_data_type(kind.dtype), WIDTH)
            for down in range(WIDTH):
                corner = [builder.add(top, top.type(down)), left]
                entry = cgutils.get_item_pointer(context, builder, kind, array, corner)
                yield builder.bitcast(entry, vector.as_pointer())

        table, top, left, times, out = arguments
        rows = [builder.load(place, align=4) for place in places(source, table, top, left)]
        zips = [ir.VectorType(INT, 8)([h + n // 2 + n % 2 * 8 for n in range(8)]) for h in (0, 4)]
        for _round in range(3):
            rows = [builder.shuffle_vector(rows[n], rows[n + 4], z) for n in range(4) for z in zips]
        for row, place in zip(rows, places(target, out, left, top), strict=True):
            row = builder.fmul(builder.fpext(row, doubles), repeated(builder, times, WIDTH))
            builder.store(builder.fptrunc(row, ir.VectorType(number, WIDTH)), place, align=4)
        return context.get_dummy_value()

    number, doubles = Lanes(target.dtype).vector.element, Lanes(types.float64).vector
    return types.none(source, types.intp, types.intp, types.float64, target), emit
