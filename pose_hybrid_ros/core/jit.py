"""The one way in which functions are compiled."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba

from .kernel_cache import KernelCache

# Sums may be reordered, so that loops vectorise; NaN and Inf keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_compile = partial(numba.njit, fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile ``function`` on first use, and cache the result on disk.

    Bounds are not checked: a kernel may only be given arrays whose shapes and indices are known to be valid.
    """
    dispatcher = _compile(nogil=True)(function)
    with suppress(RuntimeError):  # no cache directory is writable, so every start compiles
        dispatcher._cache = KernelCache(function)
    return dispatcher


def inner_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call and that allocates no array, without reference counting."""
    return _compile(no_cpython_wrapper=True, _nrt=False)(function)
