"""How inner loops are compiled: cached on disk, with the GIL released so that threads scale."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from aar.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. Infinities keep their meaning: log 0 is in daily use.
_FAST_MATH = {"reassoc", "contract", "nsz"}

# Widens an argument inside a kernel, so that its callee is compiled for one type only.
as_int = cast(Callable[[Any], int], np.int64)


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, happening: event.Event) -> None:
        if not self.said and happening.data["dispatcher"].py_func.__module__.startswith("aar."):
            self.said = True
            log.info("Compiling for this machine; later runs skip this")

    def on_end(self, happening: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def kernel(function: Function) -> Function:
    """Compile a function of arrays and scalars. Indices are not checked: callers validate."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compiler(function))
