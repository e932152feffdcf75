"""The boundary of the feasible region: where it runs, and how to bring a proposal back inside.

The best point of a constrained problem mostly lies on the boundary, where random moves never land.
"""

import numpy as np

from swarm.algorithms._context import SearchContext
from swarm.algorithms._moves import clip
from swarm.arrays import Flags, Floats, Ints
from swarm.candidates.constraints import total_violation

_MOST_MODELLED = 80  # Points; a fit's cost grows with the cube of this.
_POINTS_A_TERM = 1.5  # With fewer, the model's trend is a plane and not a quadratic.
_RIDGE = 1e-12  # It keeps the equations solvable where points coincide or lie in a plane.
_NEAREST_FOR_MARGIN = 6  # The model's errors at so many points say how far to keep inside.
_MARGIN_IN_ERRORS = 0.5
_ROUNDING_ERROR = 1e-6  # The least error of a fit, relative to the amounts' spread.
_LEAST_MARGIN = 1e-11  # In the unit cube. It keeps rounding from carrying a point across.
_WELL_MET = -1e100  # It stands for minus infinity, of which there are no differences.
_DIFFERENCE_STEP = 1e-7
_NEWTON_STEPS = 6
_STEPS_A_JACOBIAN = 2


class _ConstraintModel:
    """A cubic radial basis function through each constraint's amounts, as in COBRA (Regis 2014).

    Args:
        points: A row each, the most relevant first.
        amounts: A row for each point, and a column for each constraint.

    Attributes:
        errors: For each constraint, the usual leave-one-out error among the first points.
    """

    def __init__(self, points: Floats, amounts: Floats) -> None:
        count, axes = points.shape
        self._centre, spread = points[0], points.std(axis=0)
        self._scale = np.maximum(spread, 0.01 * spread.max() + 1e-300) * axes**0.5
        self._points = (points - self._centre) / self._scale
        is_quadratic = count >= _POINTS_A_TERM * (axes + 1) * (axes + 2) / 2
        self._pairs = np.triu_indices(axes if is_quadratic else 0)
        basis = self._basis(points)
        distances = np.cbrt(basis[:, :count])
        amounts = np.column_stack([_graded(column, distances) for column in amounts.T])
        terms = basis.shape[1] - count
        system = np.vstack([basis, np.hstack([basis[:, count:].T, np.zeros((terms, terms))])])
        system += np.diag(np.repeat([_RIDGE, -_RIDGE], [count, terms]))
        inverse = np.linalg.inv(system)[:, :count]
        self._weights = inverse @ amounts
        # Rippa's formula gives each point's error under a fit to all the others.
        left_out = self._weights[:count] / (np.abs(inverse.diagonal())[:, None] + 1e-300)
        self.errors = np.median(np.abs(left_out[:_NEAREST_FOR_MARGIN]), axis=0)
        self.errors += _ROUNDING_ERROR * amounts.std(axis=0)

    def _basis(self, points: Floats) -> Floats:
        z, known = (points - self._centre) / self._scale, self._points
        squares = (z * z).sum(axis=1)[:, None] + (known * known).sum(axis=1) - 2 * z @ known.T
        squares = np.maximum(squares, 0)
        products = z[:, self._pairs[0]] * z[:, self._pairs[1]]
        return np.hstack([squares * np.sqrt(squares), np.ones((len(z), 1)), z, products])

    def __call__(self, points: Floats) -> Floats:
        return self._basis(points) @ self._weights


def _graded(amounts: Floats, distances: Floats) -> Floats:
    """One constraint's amounts; or, if all that meet it have the same, distances to its far side.

    A constraint such as `max(0, excess)`, or 1 for broken and 0 for met, has no slope to follow.
    """
    is_met = amounts <= 0
    met = amounts[is_met]
    if is_met.all() or not len(met) or np.ptp(met) or (len(met) == 1 and met[0] < 0):
        return amounts
    across = distances.min(axis=1, where=is_met != is_met[:, None], initial=np.inf)
    return np.where(is_met, -across, across)


class Boundary:
    """The constraints near some candidates: cheap ones as they are, and costly ones by a model.

    Args:
        context: The search's.
        ids: The candidates to model the costly constraints from, the most relevant first.
    """

    def __init__(self, context: SearchContext, ids: Ints) -> None:
        self._context, self._space = context, context.space
        self._real = np.flatnonzero(np.isinf(self._space.levels))
        archive = context.ranking.archive
        known = {
            id_: amounts
            for id_ in ids.tolist()
            if id_ in archive.details and (amounts := archive.details[id_].constraints)
        }
        # An objective may return fewer constraints for some candidates. They cannot be matched.
        count = max(map(len, known.values()), default=0)
        whole = [i for i, own in known.items() if len(own) == count]
        whole = whole[:_MOST_MODELLED]
        self._model = None
        if len(whole) > self._space.dimensions:
            points = self._space.locate(archive.codes[whole])
            table = np.array([known[id_] for id_ in whole])
            # Minus infinity says only that a constraint is well met.
            least = table.min(axis=0, where=np.isfinite(table), initial=-1)
            self._model = _ConstraintModel(points, np.maximum(table, least))

    def amounts(self, points: Floats) -> Floats:
        """A row for each point and a column for each constraint; at most 0 where that is met."""
        codes, cheap = self._space.snap(points), self._context.constraints
        modelled = [self._model(self._space.locate(codes))] if self._model else []
        columns = np.hstack(
            [np.empty((len(codes), 0)), *modelled, *([cheap(codes)] if cheap else [])]
        )
        return np.where(np.isnan(columns), np.inf, np.maximum(columns, _WELL_MET))

    def violation(self, points: Floats) -> Floats:
        return total_violation(self.amounts(points))

    def project(self, points: Floats, covariance: Floats | None = None) -> Floats:
        """Move each point that lies outside to just inside, by Newton's method along the real axes.

        The steps are the shortest under `covariance`, a matrix over all axes. A point that they
        would only take farther out stays where it is.
        """
        given, points, real = points, points.copy(), self._real
        amounts = self.amounts(points)
        violation = total_violation(amounts)
        if not len(real) or not amounts.size:
            return points
        metric = np.eye(len(real)) if covariance is None else covariance[np.ix_(real, real)]
        margins = np.zeros(amounts.shape[1])
        if self._model:
            margins[: len(self._model.errors)] = _MARGIN_IN_ERRORS * self._model.errors
        rows = np.flatnonzero((amounts > -margins).any(axis=1) & np.isfinite(amounts).all(axis=1))
        amounts, is_held = amounts[rows], np.zeros((len(rows), len(margins)), bool)
        jacobians = np.empty((len(rows), len(margins), len(real)))
        is_worse = np.zeros(len(points), bool)
        for step in range(_NEWTON_STEPS):
            if not len(rows):
                break
            if step % _STEPS_A_JACOBIAN == 0:
                jacobians = self._jacobians(points[rows], amounts)
            # A constraint that was once broken is held, lest the point zigzag between two.
            is_held |= amounts > -margins
            x = points[np.ix_(rows, real)]
            moved = _newton_step(x, jacobians, amounts + margins, is_held, metric)
            points[np.ix_(rows, real)] = moved
            amounts = self.amounts(points[rows])
            is_worse[rows] = total_violation(amounts) > violation[rows]
            going = (amounts > 0).any(axis=1) & np.isfinite(amounts).all(axis=1)
            rows, amounts = rows[going], amounts[going]
            is_held, jacobians = is_held[going], jacobians[going]
        return np.where(is_worse[:, None], given, points)

    def _jacobians(self, points: Floats, amounts: Floats) -> Floats:
        """By point, constraint and real axis."""
        real = self._real
        steps = np.where(points[:, real] > 0.5, -_DIFFERENCE_STEP, _DIFFERENCE_STEP)
        nudged = np.repeat(points[:, None], len(real), axis=1)
        nudged[:, np.arange(len(real)), real] += steps
        there = self.amounts(nudged.reshape(-1, points.shape[1])).reshape(*steps.shape, -1)
        slopes = (there - amounts[:, None]) / steps[..., None]
        return np.where(np.isfinite(slopes), slopes, 0).transpose(0, 2, 1)


def _newton_step(
    x: Floats, jacobians: Floats, excess: Floats, is_held: Flags, metric: Floats
) -> Floats:
    """Where the held constraints would have no excess if they were planes, within the unit cube."""
    count, axes = x.shape
    lengths = np.linalg.norm(jacobians, axis=2) + 1e-300
    # The faces of the cube are constraints too, and are held once a step crosses them.
    normals = np.concatenate(
        [jacobians / lengths[..., None], np.tile(np.eye(axes), (count, 1, 1))], 1
    )
    is_held = np.hstack([is_held & (lengths > 1e-300), np.zeros((count, axes), bool)])
    gaps = np.hstack(
        [np.clip(excess, -lengths, lengths) / lengths + _LEAST_MARGIN, np.zeros((count, axes))]
    )
    for _ in range(3):
        held = normals * is_held[..., None]
        directions = held @ metric
        gram = directions @ held.transpose(0, 2, 1)
        diagonal = np.einsum("nii->ni", gram)
        diagonal += 1e-9 * diagonal + ~is_held * metric.max() + 1e-300
        sizes = np.linalg.solve(gram, (gaps * is_held)[..., None])
        moved = x - (sizes * directions).sum(axis=1)
        crosses = (moved != clip(moved)) & ~is_held[:, -axes:]
        if not crosses.any():
            break
        is_held[:, -axes:] |= crosses
        gaps[:, -axes:] = np.where(crosses, x - clip(moved), gaps[:, -axes:])
    return np.where(np.isfinite(moved), clip(moved), x)
