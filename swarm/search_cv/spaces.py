"""Reading a search space as scikit-learn writes it: lists, distributions, and lists of dicts."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.stats import rv_continuous, rv_discrete

from swarm.arrays import Array, Floats, Params
from swarm.errors import require
from swarm.parameters import Axis, Choice, Float, Int, Parameter

GivenSpace = Mapping[str, Any] | Sequence[Mapping[str, Any]]

BRANCH = "branch"
_DRAWS = 256  # Of a distribution that can only be sampled. They stand for it.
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


def _options(name: str, given: Any) -> list[Any]:
    """The values of a list, or of draws from anything that has `rvs`."""
    if hasattr(given, "rvs"):
        generator = np.random.RandomState(0)
        given = [given.rvs(random_state=generator) for _ in range(_DRAWS)]
        given = sorted(set(given)) if all(isinstance(draw, Real) for draw in given) else given
    require(
        isinstance(given, Collection) and not isinstance(given, str | Mapping | Set),
        f"{name} needs a list, a SciPy distribution or a swarm parameter, not {given!r}",
    )
    return [value.item() if isinstance(value, np.generic) else value for value in given]


def _parameter(name: str, given: Any) -> Parameter:
    if isinstance(given, Parameter):
        return given
    if not isinstance(distribution := getattr(given, "dist", given), rv_continuous | rv_discrete):
        return Choice(_options(name, given))
    family, (low, high) = distribution.name, given.support()
    if family == "randint":
        return Int(int(low), int(high))
    if family in ("uniform", "loguniform", "reciprocal"):
        return Float(float(low), float(high), log=family != "uniform")
    return Quantile(given)


def parameters_of(space: GivenSpace) -> dict[str, Parameter]:
    """Return the space's parameters. A list of dicts becomes a choice of branch, and theirs."""
    branches = [space] if isinstance(space, Mapping) else list(space)
    if len(branches) == 1 and branches[0]:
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
