"""One step of each algorithm, recomputed particle by particle from its published equations."""

import math

import numpy as np
import pytest

import swarm
from swarm.algorithms._arena import Arena, Scored
from swarm.search.ledger import Ledger
from swarm.search.ranking import Ranking
from swarm.space import Space

COUNT, DIMENSIONS = 6, 3


class Taped:
    """A generator that keeps what it has drawn."""

    def __init__(self):
        self.rng, self.tape = np.random.default_rng(5), []

    def __getattr__(self, name):
        def draw(*args, **options):
            self.tape.append(getattr(self.rng, name)(*args, **options))
            return np.copy(self.tape[-1])

        return draw


def loss(point):
    return float(np.sum((point - 0.4) ** 2))


class Bench:
    """Drives an algorithm by hand, from points in the middle of the cube."""

    def __init__(self, algorithm, progress=0.0):
        space = Space({"x": swarm.Float(0, 1, size=DIMENSIONS)})
        self.ledger, self.rng = Ledger(DIMENSIONS, 1, 1, noisy=True), Taped()
        arena = Arena(space, 1, 1000, self.rng, Ranking(self.ledger, None), progress)
        self.proposals = algorithm.suited_to(space, 1000, 1).propose(arena)
        next(self.proposals)
        self.start = np.random.default_rng(1).uniform(0.42, 0.58, (COUNT, DIMENSIONS))

    def tell(self, points):
        """The next points, and the draws that went into them."""
        ids, _ = self.ledger.enrol(points, np.zeros(len(points), dtype=int))
        self.ledger.values[ids, 0] = [loss(point) for point in points]
        self.rng.tape = []
        return self.proposals.send(Scored(points[None], ids[None])).points[0], self.rng.tape


CHI = 2 / abs(2 - 4.1 - math.sqrt(4.1**2 - 4 * 4.1))


@pytest.mark.parametrize("neighbourhood", ["global", "ring"])
@pytest.mark.parametrize(
    ("settings", "w", "c1", "c2"),
    [
        ({"inertia": 0.8, "cognitive": 1.2, "social": 1.7}, 0.8, 1.2, 1.7),
        ({"inertia": (0.9, 0.4), "cognitive": 1.5, "social": 1.5}, 0.775, 1.5, 1.5),
        ({"constriction": True, "cognitive": 2.05, "social": 2.05}, CHI, CHI * 2.05, CHI * 2.05),
    ],
)
def test_pso(settings, w, c1, c2, neighbourhood):
    bench = Bench(
        swarm.PSO(particles=COUNT, neighbourhood=neighbourhood, aligned=0, **settings),
        progress=0.25,
    )
    x, _ = bench.tell(bench.start)
    v = x - bench.start
    moved, ((r1, r2),) = bench.tell(x)
    p = [min(old, new, key=loss) for old, new in zip(bench.start, x, strict=True)]
    for i in range(COUNT):
        around = range(COUNT) if neighbourhood == "global" else [i - 1, i, (i + 1) % COUNT]
        g = min((p[j] for j in around), key=loss)
        step = w * v[i] + c1 * r1[0, i] * (p[i] - x[i]) + c2 * r2[0, i] * (g - x[i])
        assert moved[i] == pytest.approx(np.clip(x[i] + step, 0, 1))
