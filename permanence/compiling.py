"""How CPU kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba

LAST_TESTED_NUMBA = (0, 68)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Serial, so that forked workers may call it, and cached on disk wherever numba finds a writable place."""
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


def tight_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, and so can skip reference counting in its inner loops.

    numba's switch for that is private. It only buys speed, so a numba that it was not tested with goes without.
    """
    return kernel(function, _nrt=False) if numba.version_info.short <= LAST_TESTED_NUMBA else kernel(function)
