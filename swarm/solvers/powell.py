"""Powell's method in the unit cube, asked and told, for many starts at once.

It needs no derivatives, so it also serves objectives that are black boxes.
"""

from collections.abc import Generator

import numpy as np

from swarm.arrays import Floats, Ints, pick

# Points (starts, candidates, dimensions) go out. They come back as scored, with their values.
Exchange = Generator[Floats, tuple[Floats, Floats], None]
_FIRST_STRIDE = 0.05  # The first probes' distance, as a share of the range.
_LEAST_STRIDE = 1e-12  # A shorter one would be lost in rounding.
_LONGEST_LEAP = 8.0  # In strides: how far a parabola is trusted.


class Powell:
    """Powell's conjugate directions, for many starts at once.

    Args:
        points: The starts, with a row each.
        values: Their values.
        axes: Those that may move.
        least: For each axis, the shortest step that makes a difference.
    """

    def __init__(self, points: Floats, values: Floats, axes: Ints, least: Floats) -> None:
        self.points, self.values = points.copy(), values.copy()
        self._least = np.maximum(least, _LEAST_STRIDE)
        self._directions = np.zeros((len(points), len(axes), points.shape[1]))
        self._directions[:, np.arange(len(axes)), axes] = 1
        self._strides = np.full((len(points), len(axes)), _FIRST_STRIDE)

    def offer(self, points: Floats, values: Floats) -> None:
        """Move to the best of these candidates where it is better."""
        best = values.argmin(axis=1)[:, None]
        better = pick(values, best)[:, 0] < self.values
        self.points[better] = pick(points, best)[better, 0]
        self.values[better] = pick(values, best)[better, 0]

    def sweep(self) -> Exchange:
        """Search along each direction, and then along their net move, which replaces the
        direction that gained most."""
        origin, gains = self.points.copy(), np.zeros(self._strides.shape)
        for turn in range(gains.shape[1]):
            before = self.values.copy()
            yield from self._line(self._directions[:, turn], self._strides[:, turn])
            np.subtract(before, self.values, out=gains[:, turn], where=self.values < before)
        net = self.points - origin
        length = np.linalg.norm(net, axis=1)
        (turned,) = np.nonzero(np.count_nonzero(gains, axis=1) > 1)
        if len(turned):
            direction = net / np.where(length > 0, length, 1)[:, None]
            yield from self._line(direction, length)
            spent = turned, gains[turned].argmax(axis=1)
            self._directions[spent], self._strides[spent] = direction[turned], length[turned]

    def _line(self, direction: Floats, stride: Floats) -> Exchange:
        """Probe both sides, then the vertex of the parabola. `stride` adapts in place."""
        origin, middle = self.points.copy(), self.values.copy()
        shortest = (self._least * np.abs(direction)).max(axis=1)
        step = np.maximum(stride, shortest)[:, None] * direction
        probes, values = yield np.clip(origin[:, None] + [[-1], [1]] * step[:, None], 0, 1)
        self.offer(probes, values)
        behind, ahead = values.T
        with np.errstate(all="ignore"):
            bend = behind + ahead - 2 * middle
            vertex = np.where(bend > 0, (behind - ahead) / (2 * bend), (behind - ahead) * np.inf)
        leap = np.clip(np.nan_to_num(vertex, nan=0.3), -_LONGEST_LEAP, _LONGEST_LEAP)
        self.offer(*(yield np.clip(origin + leap[:, None] * step, 0, 1)[:, None]))
        moved = np.linalg.norm(self.points - origin, axis=1)
        stride[:] = np.clip(moved, stride / 4, 0.5)
