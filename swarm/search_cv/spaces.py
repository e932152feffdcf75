"""Reading a search space as scikit-learn writes it: lists, distributions, and lists of dicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from swarm.arrays import Array, Floats, Params
from swarm.errors import require
from swarm.parameters import Axis, Choice, Float, Int, Parameter

BRANCH = "branch"
_TAIL = 1e-3  # The share of a distribution that is left out at each end, where it may have none.


@dataclass(frozen=True)
class Quantile(Parameter):
    """Any SciPy distribution, searched along its quantiles."""

    distribution: Any

    @property
    def axis(self) -> Axis:
        return Axis(_TAIL, 1 - _TAIL, whole=False)

    def decode(self, codes: Floats) -> Array:
        values = self.distribution.ppf(codes)
        return values.astype(np.int64) if hasattr(self.distribution, "pmf") else values

    def encode(self, value: Any) -> Floats:
        return np.clip(self.distribution.cdf(value), _TAIL, 1 - _TAIL)


def _parameter(name: str, given: Any) -> Parameter:
    if isinstance(given, Parameter):
        return given
    if not hasattr(given, "ppf"):
        require(
            isinstance(given, Sequence | np.ndarray) and not isinstance(given, str),
            f"{name} needs a list, a SciPy distribution or a swarm parameter, not {given!r}",
        )
        return Choice(given.tolist() if isinstance(given, np.ndarray) else given)
    family, (low, high) = getattr(given, "dist", given).name, given.support()
    if family == "randint":
        return Int(int(low), int(high))
    if family in ("uniform", "loguniform", "reciprocal"):
        return Float(float(low), float(high), log=family != "uniform")
    return Quantile(given)


def parameters_of(space: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> dict[str, Parameter]:
    """Return the space's parameters. A list of dicts becomes a choice of branch, and theirs."""
    branches = [space] if isinstance(space, Mapping) else list(space)
    if len(branches) == 1:
        return {name: _parameter(name, given) for name, given in branches[0].items()}
    parameters: dict[str, Parameter] = {BRANCH: Choice([str(i) for i in range(len(branches))])}
    for index, branch in enumerate(branches):
        for name, given in branch.items():
            parameter = _parameter(name, given)
            own = {f"{index}:{parent}": wanted for parent, wanted in (parameter.when or {}).items()}
            parameters[f"{index}:{name}"] = replace(parameter, when={BRANCH: str(index), **own})
    return parameters


def estimator_params(params: Params) -> Params:
    """Return a candidate by the estimator's own names."""
    return {name.rpartition(":")[2]: value for name, value in params.items() if name != BRANCH}
