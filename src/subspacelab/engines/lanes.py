"""Distances from a point, or four, to a tile of 64, in vector registers.

Written as LLVM vector operations because the auto-vectoriser keeps the 64 running sums in memory.
LLVM lowers them to whatever the processor has.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

TILE = 64
GROUP = 4  # points that are compared with a tile at once
_STRIP = 16  # lanes whose sums, for a whole group, fit the registers

_VECTOR = ir.VectorType(ir.FloatType(), TILE)
_STRIP_VECTOR = ir.VectorType(ir.FloatType(), _STRIP)
_INDEX = ir.IntType(64)


def _broadcast(builder: Any, value: Any, vector: Any) -> Any:
    lane = ir.IntType(32)
    single = builder.insert_element(ir.Constant(vector, ir.Undefined), value, lane(0))
    zeros = ir.Constant(ir.VectorType(lane, vector.count), None)
    return builder.shuffle_vector(single, single, zeros)


def _load(builder: Any, address: Any, vector: Any) -> Any:
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=4)


def _absolute(builder: Any, query: Any, values: Any) -> Any:
    kind, name = ir.FunctionType(values.type, [values.type]), f"llvm.fabs.v{values.type.count}f32"
    absolute = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(absolute, [builder.fsub(query, values)])


def _squared(builder: Any, query: Any, values: Any) -> Any:
    gap = builder.fsub(query, values)
    return _product(builder, gap, gap)


def _product(builder: Any, query: Any, values: Any) -> Any:
    return builder.fmul(query, values, flags=["contract"])


def _add_terms(builder: Any, term: Any, sums: Any, query: Any, others: Any) -> None:
    """Add one column's terms, given the addresses of the query's value and of the lanes'."""
    vector = sums.type.pointee
    value = _broadcast(builder, builder.load(query), vector)
    terms = term(builder, value, _load(builder, others, vector))
    builder.store(builder.fadd(builder.load(sums), terms, flags=["contract"]), sums)


def _at_most(builder: Any, sums: Any, limit: Any) -> Any:
    vector = sums.type.pointee
    mask = builder.fcmp_ordered("<=", builder.load(sums), _broadcast(builder, limit, vector))
    return builder.zext(builder.bitcast(mask, ir.IntType(vector.count)), _INDEX)


def _keep_rolled(module: Any, back_branch: Any) -> None:
    """Forbid unrolling a loop, after which its sums would no longer fit the registers."""
    hint = module.add_metadata(["llvm.loop.unroll.disable"])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = (loop, hint)  # LLVM knows a loop's node by its naming itself first
    back_branch.set_metadata("llvm.loop", loop)


def _comparison(term: Any) -> Any:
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
        sums = cgutils.alloca_once_value(builder, ir.Constant(_VECTOR, None))
        with cgutils.for_range(builder, n_columns) as loop:
            offset = [builder.mul(loop.index, width)]
            addresses = builder.gep(query, offset), builder.gep(others, offset)
            _add_terms(builder, term, sums, *addresses)
        words = [_at_most(builder, sums, limit) for limit in limits]
        return context.make_tuple(builder, signature.return_type, words)

    def compare(_typing: Any, lanes: Any, slot: Any, tile: Any, inner: Any, outer: Any) -> Any:
        masks = numba.types.UniTuple(numba.uint64, 2)
        return masks(lanes, numba.int64, numba.int64, numba.float32, numba.float32), emit

    return intrinsic(compare)


def _group_comparison(term: Any) -> Any:
    """`compare(tile, starts, group, limits)`: for each of four points, the lanes within its limit.

    All are float32 and contiguous: `tile` is (columns, 64), `starts` holds the 64 values to which
    the terms are added, `group` is (columns, 4) and `limits` holds four sums. The tile is read once
    for all four points, which matters when it is too wide for the first-level cache.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        tile, starts, group, limits = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, args, strict=True)
        )
        n_columns = builder.extract_value(tile.shape, 0)
        words = [_INDEX(0)] * GROUP
        for first in range(0, TILE, _STRIP):
            strip = builder.gep(tile.data, [_INDEX(first)])
            initial = _load(builder, builder.gep(starts.data, [_INDEX(first)]), _STRIP_VECTOR)
            sums = [cgutils.alloca_once_value(builder, initial) for _ in range(GROUP)]
            with cgutils.for_range(builder, n_columns) as loop:
                others = builder.gep(strip, [builder.mul(loop.index, _INDEX(TILE))])
                queries = builder.gep(group.data, [builder.mul(loop.index, _INDEX(GROUP))])
                for member in range(GROUP):
                    query = builder.gep(queries, [_INDEX(member)])
                    _add_terms(builder, term, sums[member], query, others)
                body = builder.block
            _keep_rolled(builder.module, body.terminator)
            for member in range(GROUP):
                limit = builder.load(builder.gep(limits.data, [_INDEX(member)]))
                found = builder.shl(_at_most(builder, sums[member], limit), _INDEX(first))
                words[member] = builder.or_(words[member], found)
        return context.make_tuple(builder, signature.return_type, words)

    def compare(_typing: Any, tile: Any, starts: Any, group: Any, limits: Any) -> Any:
        return numba.types.UniTuple(numba.uint64, GROUP)(tile, starts, group, limits), emit

    return intrinsic(compare)


@intrinsic
def stack_lanes(_typing: Any) -> Any:
    """A pointer to a tile's worth of zeros on the stack, for helpers, which cannot allocate."""

    def emit(context: Any, builder: Any, signature: Any, _args: Any) -> Any:
        pointer = cgutils.alloca_once(builder, ir.ArrayType(ir.DoubleType(), TILE))
        cgutils.memset(builder, pointer, cgutils.intp_t(8 * TILE), 0)
        return builder.bitcast(pointer, context.get_value_type(signature.return_type))

    return numba.types.CPointer(numba.float64)(), emit


compare_group_squared = _group_comparison(_squared)
compare_group_products = _group_comparison(_product)
compare_group_absolute = _group_comparison(_absolute)
compare_squared = _comparison(_squared)
compare_absolute = _comparison(_absolute)
