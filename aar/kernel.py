"""How inner loops are compiled: cached on disk, with the GIL released so that threads scale."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core import event

from aar.files.caches import can_write, fallback_cache, name_a_cache, user_cache
from aar.progress import log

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


def _find_cache() -> bool:
    """See that numba has somewhere to keep our compiled code and librosa's. False if nowhere.

    By itself it tries NUMBA_CACHE_DIR, the code's own folder and the user's caches, then raises.
    """
    installed = [Path(file).with_name("__pycache__") for file in (__file__, numba.__file__)]
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    if all(map(can_write, installed)) or (chosen and can_write(Path(chosen).absolute())):
        return True
    if (cache := user_cache()) and can_write(cache.with_name("numba")):
        return True
    if folder := fallback_cache():
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "numba")
        numba.core.config.reload_config()
    return bool(folder)


event.register("numba:compile", _CompileNotice())
_CACHED = _find_cache()
name_a_cache()


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile a function of arrays and scalars. Indices are not checked: callers validate."""
    compiler = numba.njit(
        cache=_CACHED, nogil=True, fastmath=_FAST_MATH, error_model="numpy", **options
    )
    return cast(Function, compiler(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel called in an inner loop. It cannot allocate arrays, nor can those that it calls.

    It counts no references to its arguments: that would make the beam search three times slower.
    """
    return kernel(function, forceinline=True, _nrt=False)
