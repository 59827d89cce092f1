"""How inner loops are compiled: cached on disk, with the GIL released so that threads scale."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. Infinities keep their meaning: log 0 is in daily use.
_FAST_MATH = {"reassoc", "contract", "nsz"}


def kernel(function: Function) -> Function:
    """Compile a function of arrays and scalars. Indices are not checked: callers validate."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compiler(function))
