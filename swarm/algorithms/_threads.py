"""Keeping an algorithm's linear algebra on one thread."""

from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from swarm.algorithms._context import Proposals, Scored


def on_one_thread(proposals: Proposals) -> Proposals:
    """The same proposals. One thread is faster at their size, and gives one result on any cores.

    NumPy's warnings are off meanwhile, as a loss may be as large as a float can be. Both are
    restored between proposals, so the objective meets neither.
    """
    scored: Scored | None = None
    while True:
        with _libraries().limit(limits=1), np.errstate(all="ignore"):
            proposal = proposals.send(scored)  # type: ignore[arg-type]
        scored = yield proposal


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
