"""Compiling loops with numba: at their first call, or only once they have had enough work.

The first run after installing waits for the compiler, so write plain loops over scalars. Assigning
one array to another costs it seconds, and each array expression or NumPy function tenths of one.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

# At a few microseconds each, Python gets through this many in a tenth of numba's start-up.
_MOST_INTERPRETED_VALUES = 20_000


def kernel(**options: Any) -> Callable[[Callable[Arguments, Returned]], Any]:
    """Return a decorator that is `numba.njit` with these `options`, and caches where it can.

    Where both the package and the home folder are read-only, each process compiles afresh.
    """
    import numba

    def decorated(loop: Callable[Arguments, Returned]) -> Any:
        try:
            return numba.njit(cache=True, **options)(loop)
        except RuntimeError:  # It found no folder to write to.
            return numba.njit(**options)(loop)

    return decorated


def compiled(loop: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Decorate a loop so that it is compiled once it has had enough work, and interpreted before.

    The size of its first argument, an array, measures the work. It must give the same result either
    way, and cannot call another function that is decorated like this.
    """
    values_seen = 0

    @cache
    def machine_code() -> Any:
        return kernel()(loop)

    @wraps(loop)
    def run(*arguments: Any) -> Any:
        nonlocal values_seen
        values_seen += arguments[0].size
        if values_seen > _MOST_INTERPRETED_VALUES:
            return machine_code()(*arguments)
        with np.errstate(all="ignore"):  # Machine code does not warn when a number wraps around.
            return loop(*arguments)  # type: ignore[call-arg]

    return run  # type: ignore[return-value]
