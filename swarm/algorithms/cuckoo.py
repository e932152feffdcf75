"""Cuckoo search."""

import itertools
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from swarm.algorithms import Algorithm
from swarm.algorithms._context import Proposal, Proposals, Scored, SearchContext
from swarm.algorithms._moves import clip, difference, levy, reflect, switch, switch_chance
from swarm.algorithms._personal_bests import PersonalBests
from swarm.arrays import Floats, pick
from swarm.errors import require
from swarm.space import Space

Form = Literal["scaled", "reference", "source", "sigmoid"]
# A layer is a small swarm that refines one optimum.
_LAYER_NESTS = 5
_LAYER_DISCOVERY = 0.05
_LAYER_RADIUS = 0.1  # Optima nearer than this, in the unit cube, are one.
_GENERATIONS_BETWEEN_EXCHANGES = 20


@dataclass(frozen=True, kw_only=True)
class Cuckoo(Algorithm):
    """Cuckoo search: points make short random moves and a few long ones, and poor ones go.

    Nests take turns at a Lévy flight L, and at the discovery of poor eggs.

    ========= ================================ ==================================================
    form      flight                           discovery
    ========= ================================ ==================================================
    reference x + 0.01 L (x - best) z          x + r K (x[p] - x[q]), K = 1 with chance 1 - pa
    source    x + 0.01 L                       the worst share pa restart as flights from others
    scaled    x + 0.4 r (best - x) + 0.6 L d   x + (0.4 + 0.6 r) K d, K = 1 with a chance that
                                               each nest draws for itself
    ========= ================================ ==================================================

    z is normal, r uniform, and d the difference between two nests. The reference form is Yang and
    Deb's. The scaled form's flights have the size and direction of the swarm's own spread.

    >>> import swarm
    >>> two_wells = lambda p: (abs(p["x"]) - 2) ** 2 + 0.1 * (p["x"] > 0)
    >>> result = swarm.minimize(two_wells, {"x": swarm.Float(-5, 5)}, swarm.Cuckoo(layers=4), 3000)
    >>> [round(params["x"], 2) for params, _ in result.optima(2)]
    [-2.0, 2.0]

    Args:
        form: "scaled", "reference", "source" or "sigmoid". The last is "source", but a bit
            flips with the sigmoid of a flight as its probability, in place of 0.1.
        nests: By default 25, or for the scaled form a number that suits the budget.
        discovery: pa, the chance that an egg is discovered, for the reference and source forms.
        beta: The exponent of the flights; lower makes long ones more common.
        layers: Small swarms that each refine one of the best distinct optima found so far.
    """

    size_setting = "nests"

    form: Form = "scaled"
    nests: int | None = None
    discovery: float = 0.25
    beta: float = 1.5
    layers: int = 0

    def __post_init__(self) -> None:
        require(self.form in get_args(Form), f"form is one of {', '.join(get_args(Form))}")
        require(self.nests is None or self.nests >= 2, "nests must be 2 or more")
        require(0 <= self.discovery < 1, "discovery must be from 0 to below 1")
        require(0.3 <= self.beta < 2, "beta must be from 0.3 to below 2")
        require(self.layers >= 0, "layers cannot be negative")

    def suited_to(self, space: Space, budget: int, objectives: int) -> "Cuckoo":
        require(not self.layers or objectives == 1, "layered swarms need a single objective")
        nests = min(max(round(0.45 * budget**0.5), 5), 100) if self.form == "scaled" else 25
        return replace(self, nests=self.nests or (min(nests, 20) if self.layers else nests))

    def propose(self, context: SearchContext) -> Proposals:
        assert self.nests
        nests = PersonalBests(context, (yield context.latin_hypercube(self.nests)))
        yield from (
            self._layered(context, nests) if self.layers else self._generations(context, nests)
        )

    def _generations(self, context: SearchContext, nests: PersonalBests) -> Proposals:
        while True:
            flights = Proposal(self._flights(context, nests, nests.points), "flight")
            nests.offer((yield nests.along_front(flights)))
            if self.form in ("scaled", "reference"):
                discoveries = Proposal(self._discoveries(context, nests.points), "discovery")
                nests.offer((yield nests.along_front(discoveries)))
                continue
            problems, size = nests.ids.shape
            count = min(max(round(self.discovery * size), 1), size - 1)  # The best is never lost.
            hosts = pick(nests.points, context.rng.integers(size, size=(problems, count)))
            nests.replace_worst((yield Proposal(self._flights(context, nests, hosts), "discovery")))

    def _flights(self, context: SearchContext, nests: PersonalBests, x: Floats) -> Floats:
        rng, space = context.rng, context.space
        if self.form == "reference":
            z = rng.standard_normal(x.shape)
            return clip(x + 0.01 * levy(rng, x.shape, self.beta) * (x - nests.leaders()) * z)
        if self.form in ("source", "sigmoid"):
            shrink = np.sqrt(1 - context.progress) if context.noisy else 1.0
            moved = reflect(x + 0.01 * shrink * levy(rng, x.shape, self.beta))
            if self.form == "source":
                return switch(rng, moved, space, 0.1)
            flights = levy(rng, x[..., space.unordered].shape, self.beta)
            return switch(rng, moved, space, (1 + np.tanh(flights / 2)) / 2)
        one_each = (*x.shape[:2], 1)
        pull = 0.4 * rng.random(one_each) * (nests.leaders() - x)
        flight = 0.6 * levy(rng, one_each, self.beta) * difference(rng, x)
        return switch(rng, clip(x + pull + flight), space, switch_chance(space))

    def _discoveries(self, context: SearchContext, x: Floats) -> Floats:
        rng, (problems, size, dimensions) = context.rng, x.shape
        if self.form == "reference":
            k = rng.random(x.shape) > self.discovery
            p, q = rng.random((2, problems, size)).argsort(axis=2)
            return clip(x + rng.random((problems, 1, 1)) * k * (pick(x, p) - pick(x, q)))
        # A few axes at a time suit separable problems, and all of them suit the others.
        chance, r = rng.random((2, problems, size, 1))
        k = rng.random(x.shape) < chance + 1 / dimensions
        return clip(x + (0.4 + 0.6 * r) * k * difference(rng, x))

    def _layered(self, context: SearchContext, nests: PersonalBests) -> Proposals:
        """The layers run as further problems on the leading axis, beside the main swarm."""
        problems, _, dimensions = nests.points.shape
        main = self._generations(context, nests)
        of_main = next(main)
        refiner = replace(self, discovery=_LAYER_DISCOVERY)

        def as_layers(scored: Scored) -> Scored:
            rows = problems * self.layers
            return Scored(scored.points.reshape(rows, -1, dimensions), scored.ids.reshape(rows, -1))

        for exchange in itertools.count():
            # The layers visit the better and the worse half of the known optima in turn.
            centres = context.peaks(2 * self.layers, _LAYER_RADIUS)[:, exchange % 2 :: 2]
            around = np.repeat(centres, _LAYER_NESTS, axis=1)
            offsets = _LAYER_RADIUS / 2 * context.rng.standard_normal(around.shape)
            offsets[:, ::_LAYER_NESTS] = 0
            layers = PersonalBests(
                context, as_layers((yield Proposal(reflect(around + offsets), "layer")))
            )
            refining = refiner._generations(context, layers)
            of_layers = next(refining)
            for _ in range(2 * _GENERATIONS_BETWEEN_EXCHANGES):
                points = [of_main.points, of_layers.points.reshape(problems, -1, dimensions)]
                moves = np.repeat([of_main.move, "layer"], [part.shape[1] for part in points])
                scored = yield Proposal(
                    np.concatenate(points, axis=1), np.tile(moves, (problems, 1))
                )
                own = points[0].shape[1]
                of_main = main.send(Scored(scored.points[:, :own], scored.ids[:, :own]))
                of_layers = refining.send(
                    as_layers(Scored(scored.points[:, own:], scored.ids[:, own:]))
                )
            best = layers.merit().argmin(axis=1)[:, None]
            winners = pick(layers.points, best).reshape(problems, -1, dimensions)
            nests.replace_worst(Scored(winners, pick(layers.ids, best).reshape(problems, -1)))
