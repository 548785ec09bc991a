"""How kernels are compiled, and the machine instructions that numba does not expose."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic, overload, register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Kernel = Callable[..., Any]

# Lets sums vectorise, and keeps NaN and infinity.
_REORDER = {"reassoc", "contract", "nsz"}
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}  # nothing calls them from C
_HELPER_OPTIONS = {**_OPTIONS, "_nrt": False, "forceinline": True}


def kernel(function: Kernel, *, fastmath: bool | set[str] = False) -> Kernel:
    """Compile on first call, release the GIL, and cache on disk."""
    options = {**_OPTIONS, "nogil": True, "fastmath": fastmath}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return numba.njit(**options)(function)


def summing_kernel(function: Kernel) -> Kernel:
    """A `kernel` that may reorder floating-point sums. Not for exact threshold tests."""
    return kernel(function, fastmath=_REORDER)


def inline(function: Kernel) -> Kernel:
    """A helper for kernels' inner loops. It counts no references, so it must not allocate."""
    return register_jitable(**_HELPER_OPTIONS)(function)


def summing_inline(function: Kernel) -> Kernel:
    """An `inline` helper whose sums may be reordered, whichever kernel calls it."""
    return register_jitable(**_HELPER_OPTIONS, fastmath=_REORDER)(function)


def implements(generic: Kernel, owner: type) -> Callable[[Kernel], Kernel]:
    """Make an `inline` helper the body of `generic` when its first argument is an `owner` tuple.

    This gives engines their variants: passing a function to a kernel would defeat the cache.
    Give each owner a name of its own: numba takes tuples with equal names and fields for one type.
    """

    def register(function: Kernel) -> Kernel:
        @overload(generic, jit_options=_HELPER_OPTIONS, strict=False)
        def choose(first: Any, *_rest: Any) -> Kernel | None:
            return function if getattr(first, "instance_class", None) is owner else None

        return function

    return register


def read_only(array: Array) -> Array:
    """A view that cannot be written to. Kernels compile once more for each mutability."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


@intrinsic
def halted(_typing: Any, halt: Any) -> Any:
    """Whether a kernel should return early. The compiler would hoist a plain `halt[0]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flag = context.make_array(signature.args[0])(context, builder, args[0])
        return builder.load_atomic(flag.data, "monotonic", 1)

    return numba.uint8(halt), emit


@intrinsic
def popcount(_typing: Any, word: Any) -> Any:
    """The number of set bits in a uint64."""
    return numba.int64(numba.uint64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_typing: Any, word: Any) -> Any:
    """The position of the lowest set bit in a uint64."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), emit


@inline
def bit(position: int) -> np.uint64:
    return np.uint64(1) << np.uint64(position)


@intrinsic
def swap_if(_typing: Any, array: Any, index: Any, expected: Any, value: Any) -> Any:
    """Atomically set the int64 `array[index]` if it still holds `expected`; say whether it did."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        outcome = builder.cmpxchg(builder.gep(data, [args[1]]), args[2], args[3], "seq_cst")
        return builder.extract_value(outcome, 1)

    return numba.boolean(array, numba.int64, numba.int64, numba.int64), emit
