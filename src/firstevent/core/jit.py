"""The one way loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic


class _ForgivingCache(FunctionCache):
    """The cache only saves time, so a file of it that is damaged, or cannot be written, stops nothing."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba's own method first imports its whole compiler, and SciPy's linear algebra: a fifth of a short
            # command. Compiled code needs only the runtime.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # saving reads the index too
            super().save_overload(signature, compiled)


def kernel[Function: Callable[..., Any]](function: Function, *, vectorise: bool = False) -> Function:
    """Compile `function` on first use, and cache the machine code on disk.

    Pass a kernel its large arrays: NumPy asks for huge pages, which makes new memory several times cheaper.
    """
    if getattr(numba.config, "DISABLE_JIT", False):  # compiled code divides by zero and overflows without a warning
        return cast(Function, np.errstate(all="ignore")(function))
    fastmath = {"reassoc", "contract"} if vectorise else False
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError, OSError):  # neither the installation nor the home directory can be written
        compiled._cache = _ForgivingCache(function)
    return cast(Function, compiled)


def summing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """As `kernel`, but sums may be reordered, which lets them use vector instructions."""
    return kernel(function, vectorise=True)


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        cell = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        address, word = builder.bitcast(cell, ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, word(0), word(3), word(1)])  # to read, into every level, of data

    return numba.void(array, index), generate


prefetch: Any = (lambda array, index: None) if getattr(numba.config, "DISABLE_JIT", False) else _prefetch
"""In a kernel, ``prefetch(array, index)`` starts to bring ``array.flat[index]`` into the processor's cache."""
