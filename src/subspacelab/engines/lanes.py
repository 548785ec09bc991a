"""Distances from one point to a tile of 64, in vector registers.

Written as LLVM vector operations because the auto-vectoriser keeps the 64 running sums in memory.
LLVM lowers them to whatever the processor has.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

TILE = 64

_VECTOR = ir.VectorType(ir.FloatType(), TILE)
_INDEX = ir.IntType(64)


def _broadcast(builder: Any, value: Any) -> Any:
    lane = ir.IntType(32)
    single = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), value, lane(0))
    return builder.shuffle_vector(single, single, ir.Constant(ir.VectorType(lane, TILE), None))


def _comparison(manhattan: bool) -> Any:
    """`compare(lanes, slot, tile, inner, outer)`: masks of the sums at most `inner` and `outer`.

    `lanes` is float32, shaped (tiles, columns, 64). The sums are of absolute or squared
    differences between the point at `slot` and each point of `tile`.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = context.make_array(signature.args[0])(context, builder, args[0])
        slot, tile, *limits = args[1:]
        n_columns = builder.extract_value(lanes.shape, 1)
        width = _INDEX(TILE)
        tile_cells = builder.mul(n_columns, width)
        home = builder.mul(builder.udiv(slot, width), tile_cells)
        query = builder.gep(lanes.data, [builder.add(home, builder.urem(slot, width))])
        others = builder.gep(lanes.data, [builder.mul(tile, tile_cells)])
        sums = cgutils.alloca_once(builder, _VECTOR)
        builder.store(ir.Constant(_VECTOR, None), sums)
        with cgutils.for_range(builder, n_columns) as loop:
            offset = [builder.mul(loop.index, width)]
            address = builder.bitcast(builder.gep(others, offset), _VECTOR.as_pointer())
            value = _broadcast(builder, builder.load(builder.gep(query, offset)))
            gap = builder.fsub(value, builder.load(address, align=4))
            if manhattan:
                kind = ir.FunctionType(_VECTOR, [_VECTOR])
                absolute = cgutils.get_or_insert_function(builder.module, kind, "llvm.fabs.v64f32")
                term = builder.call(absolute, [gap])
            else:
                term = builder.fmul(gap, gap, flags=["contract"])
            builder.store(builder.fadd(builder.load(sums), term, flags=["contract"]), sums)
        masks = [
            builder.fcmp_ordered("<=", builder.load(sums), _broadcast(builder, limit))
            for limit in limits
        ]
        words = [builder.bitcast(mask, _INDEX) for mask in masks]
        return context.make_tuple(builder, signature.return_type, words)

    def compare(_typing: Any, lanes: Any, slot: Any, tile: Any, inner: Any, outer: Any) -> Any:
        masks = numba.types.UniTuple(numba.uint64, 2)
        return masks(lanes, numba.int64, numba.int64, numba.float32, numba.float32), emit

    return intrinsic(compare)


compare_squared = _comparison(manhattan=False)
compare_absolute = _comparison(manhattan=True)
