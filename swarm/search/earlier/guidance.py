"""How an earlier search's evaluations guide a new one, without ever becoming its results.

The best of them is measured again. If it scores as it did, the rest are trusted, and cost nothing.
If not, the objective has changed or is noisy. They are then only a rough map: thinned out, brought
to the level of the new values, and dropped one by one where the search measures for itself.
"""

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.candidates.archive import State
from swarm.candidates.peaks import shortlist, spread_out
from swarm.candidates.ranking import Ranking
from swarm.search.earlier import EarlierEvaluations
from swarm.search.plan import Plan

_ROUNDING = 1e-3  # Of the spread of the values. A table typed by hand has few digits.
_MOST_DOUBTED = 40  # So many new evaluations are enough to replace them all.
_EVALUATIONS_TO_WAIT = 8  # For the best point's result, which a repair or the user may withhold.
_FEWEST_FOR_SCALE = 3  # Pairs of a new value and an earlier one that it takes to compare units.
_PROBES_AN_AXIS = 2  # Along a parameter that is new, from the best point.
_MOST_PROBES = 8


class Guidance:
    """Puts earlier evaluations in a search's archive, and revises them as its own come in."""

    def __init__(self, earlier: EarlierEvaluations, plan: Plan, ranking: Ranking) -> None:
        self._space, self._archive = plan.domain, ranking.archive
        archive, losses = self._archive, earlier.values * plan.signs
        order = np.lexsort((losses[:, 0], earlier.violation))
        self._overall_best, self._unknown_axes = earlier.codes[order[0]], earlier.unknown_axes
        kept = shortlist(order[self._space.contains(earlier.codes[order])])
        self._ids, _ = archive.add(earlier.codes[kept], np.zeros(len(kept), dtype=np.int64))
        self._losses, self._points = losses[kept], self._space.locate(earlier.codes[kept])
        archive.values[self._ids] = self._losses
        archive.violation[self._ids] = earlier.violation[kept]
        archive.state[self._ids] = State.EARLIER
        self._forget(self._ids[:1])
        ranking.observe(self._ids)
        self._patience = len(plan.start) + _EVALUATIONS_TO_WAIT
        self._has_doubted = False
        self._pairs: list[tuple[Floats, Floats]] = []

    def first_points(self, rng: np.random.Generator) -> list[Floats]:
        """The codes to measure first: the best point, and what the change of space calls for."""
        space = self._space
        points = list(self._archive.codes[self._ids[:1]])
        if not space.contains(self._overall_best[None])[0]:
            points += list(
                space.snap(space.locate(np.maximum(self._overall_best, space.low)[None]))
            )
        count = min(_PROBES_AN_AXIS * int(self._unknown_axes.sum()), _MOST_PROBES)
        slices = rng.random((count, space.dimensions)).argsort(axis=0) + 0.5
        probes = np.where(self._unknown_axes, slices / max(count, 1), space.locate(points[0]))
        return points + list(space.snap(probes))

    def rows_to_measure(self, ids: Ints) -> Ints:
        """Of proposed candidates, the earlier ones whose values cannot stand in for a new one."""
        archive = self._archive
        if archive.count >= self._space.size:
            # Nothing new is left, so the budget may as well go to what one check cannot vouch for.
            self._forget(archive.in_state(State.EARLIER))
        rows = np.unique(ids, return_index=True)[1]
        rows = rows[np.isin(archive.state[ids[rows]], (State.DOUBTED, State.FORGOTTEN))]
        self._forget(ids[rows], State.BLANK)
        return rows

    def compare(self, ids: Ints) -> None:
        """Revise the earlier evaluations in the light of these new ones."""
        if self._patience > 0 and len(self._ids):
            self._check(ids)
        for new in ids.tolist():
            if not self._has_doubted:
                break
            self._supersede(new)

    def _check(self, ids: Ints) -> None:
        """Doubt them all if the best scores otherwise, or if its result does not come."""
        archive = self._archive
        codes, best = archive.codes[ids], archive.codes[self._ids[0]]
        again = ids[((codes == best) | (np.isnan(codes) & np.isnan(best))).all(axis=1)]
        self._patience = 0 if len(again) else self._patience - len(ids)
        rounding = _ROUNDING * (np.median(self._losses, axis=0) - self._losses.min(axis=0))
        agrees = np.isclose(archive.values[again], self._losses[0], rtol=1e-9, atol=rounding)
        if self._patience > 0 or (len(again) and agrees.all()):
            return
        if len(again) and np.isfinite(archive.values[again[0], 0]):
            self._pairs.append((archive.values[again[0]].copy(), self._losses[0]))
        kept = self._ids[spread_out(self._points, _MOST_DOUBTED)]
        kept = kept[archive.state[kept] == State.EARLIER]
        self._forget(np.setdiff1d(archive.in_state(State.EARLIER), kept))
        archive.state[kept], self._has_doubted = State.DOUBTED, True

    def _supersede(self, new: int) -> None:
        """Drop the doubted point nearest to a new one, and put the rest on the new scale."""
        archive = self._archive
        doubted = np.flatnonzero(archive.state[self._ids] == State.DOUBTED)
        self._has_doubted = len(doubted) > 0
        if not self._has_doubted:
            return
        distance = np.sum((self._points - self._space.locate(archive.codes[new])) ** 2, axis=1)
        if np.isfinite(archive.values[new, 0]):
            self._pairs.append((archive.values[new].copy(), self._losses[distance.argmin()]))
        if self._pairs:
            now, then = np.swapaxes(self._pairs, 0, 1)
            scale = np.ones(now.shape[1])
            if len(now) >= _FEWEST_FOR_SCALE:
                np.divide(now.std(axis=0), then.std(axis=0), scale, where=np.ptp(then, axis=0) > 0)
            archive.values[self._ids[doubted]] = now[0] + scale * (self._losses[doubted] - then[0])
        self._forget(self._ids[doubted[[distance[doubted].argmin()]]])

    def _forget(self, ids: Ints, state: int = State.FORGOTTEN) -> None:
        archive = self._archive
        archive.values[ids], archive.violation[ids], archive.state[ids] = np.inf, 0.0, state
