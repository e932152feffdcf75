"""What a candidate is likely to cost and to add to a blend, as modelled before it is fitted."""

from collections.abc import Mapping, Sequence

import numpy as np

from swarm.arrays import Array, Floats, Params
from swarm.models.pool import FAMILY
from swarm.parameters import Choice, Float, Int, Parameter

# Mean CPU seconds of a cross-validation on the design tables, at the settings in `modelled_cost`.
_USUAL_SECONDS = {"linear": 0.2, "kernel": 0.7, "forest": 0.9, "network": 1.3}
_BOOSTER_SECONDS = 0.9
# The rest were chosen on the design tables.
_LEAST_FAMILY_SHARE = 0.05  # A family that the blend does not use may yet have a useful candidate.
_CHOICE_DISTANCE = 0.3  # Between two options, where the ends of a range are 1 apart.
_NEAREST_DISTANCE = 0.01  # Keeps the cost of a member itself finite.
_DISTANCE_POWER = 4


def cost_per_prospect(
    points: Mapping[str, Array],
    space: Mapping[str, Parameter],
    portfolio: Sequence[Params],
    weights: Sequence[float],
    classes: int,
) -> Floats:
    """Return each point's modelled cost, divided by how much it may add to the portfolio's blend.

    A near copy of a member does the blend no harm, so it scores well and would draw a swarm to
    it; but it adds nothing. Gains come from new settings of the families that suit the table.

    Args:
        points: An array for each parameter of `space`.
        space: A pool's.
        portfolio: Points of that space, which are fitted already.
        weights: The share of each in the blend.
        classes: The number of classes, or zero.
    """
    families = points[FAMILY]
    share, distance = np.full(len(families), _LEAST_FAMILY_SHARE), np.ones(len(families))
    for member, weight in zip(portfolio, weights, strict=True):
        is_kin = families == member[FAMILY]
        squares = sum(_gaps(space[name], points[name], own) ** 2 for name, own in member.items())
        share[is_kin] += weight
        distance = np.where(is_kin, np.minimum(distance, np.sqrt(squares)), distance)
    prospect = share * np.maximum(distance, _NEAREST_DISTANCE) ** _DISTANCE_POWER
    return modelled_cost(points, classes) / prospect**2  # `guided` weighs by the root of a cost.


def _gaps(parameter: Parameter, values: Array, own: object) -> Floats:
    """How far the values of one parameter are from a member's `own`, as a share of the range."""
    if isinstance(parameter, Choice) and not parameter.size:
        return _CHOICE_DISTANCE * np.array([value != own for value in values.tolist()])
    if not isinstance(parameter, Float | Int) or parameter.size:
        return np.zeros(len(values))
    numbers = np.append([parameter.low, parameter.high, own], values).astype(float)
    low, high, centre, *others = np.log(numbers) if parameter.log else numbers
    return np.asarray((np.array(others) - centre) / (high - low or 1))


def modelled_cost(points: Mapping[str, Array], classes: int) -> Floats:
    """Return what is roughly proportional to the time of each point of a pool's space."""
    costs = np.ones(len(points[FAMILY]))
    for family in np.unique(points[FAMILY]):

        def setting(name: str, usual: float, family: str = family) -> Floats:
            """Its ratio to the usual value."""
            values = points.get(f"{family}.{name}", np.array(usual))
            return np.asarray(values if values.dtype.kind in "iuf" else usual, dtype=float) / usual

        if family in _USUAL_SECONDS:
            own = (
                _USUAL_SECONDS[family]
                * (setting("layers", 2) * setting("max_features", 0.5)) ** 0.5
            )
        else:  # A booster, which grows a tree for each of three or more classes.
            work = setting("num_leaves", 24) * setting("colsample_bytree", 0.5)
            trees = (classes if classes > 2 else 1) / np.maximum(
                setting("learning_rate", 0.06), 0.1
            )
            own = _BOOSTER_SECONDS * work**0.5 * trees
        costs = np.where(points[FAMILY] == family, own, costs)
    return costs
