"""A hybrid of a guided swarm, a quasi-Newton solver and CMA-ES, which take over from each other."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from swarm.algorithms import Algorithm
from swarm.algorithms._context import Proposal, Proposals, Scored, SearchContext
from swarm.algorithms._threads import on_one_thread
from swarm.algorithms.cascade import Cascade
from swarm.algorithms.guided import Guided, can_model, guided_suits
from swarm.algorithms.hybrid.ledger import Ledger, Stage, numeric_axes
from swarm.algorithms.hybrid.schedule import run_stages
from swarm.algorithms.hybrid.stages import MOST_BATCH_FOR_BFGS, Skipped, Stages
from swarm.errors import require
from swarm.space import Space

MOST_AXES = 200  # CMA-ES learns a matrix of this size squared, which takes ever longer.
_USUAL_BATCH = 4
_FRONT_OPENING = 300  # Evaluations of guided, which then cost under a second in all.
_SINGLE_TRIAL_SWARM = 10


@dataclass(frozen=True, kw_only=True)
class Hybrid(Algorithm):
    """A relay of a guided swarm, a local solver and CMA-ES, each running while it succeeds.

    1. `guided` opens. It goes on to the end of a small budget, unless the objective is smooth.
    2. BFGS descends from its best point.
    3. If the axes prove independent, each is searched along its whole range. Otherwise CMA-ES
       carries on from where BFGS ended, with the valley's shape that it had learnt.
    4. CMA-ES restarts with growing populations, which a quadratic model screens. Local restarts
       come between, and whichever kind has found the better optimum gets more evaluations.

    With several objectives, or no number to search, the moves of `cascade` follow the opening.

    >>> import swarm
    >>> valley = lambda p: 100 * (p["y"] - p["x"] ** 2) ** 2 + (1 - p["x"]) ** 2
    >>> space = {"x": swarm.Float(-5, 5), "y": swarm.Float(-5, 5)}
    >>> swarm.minimize(valley, space, "hybrid", budget=200).best_value < 1e-9
    True

    Args:
        batch: The fewest candidates in flight, apart from the single steps of BFGS.
        keeps_guiding: `guided` has the whole budget, unless the objective is smooth. By default
            that is so where the budget is small.
        without: Parts to leave out, for an ablation: `guided`, `bfgs`, `axes`, `valley`,
            `screening` or `local_restarts`.
    """

    most_subswarms = 1  # Each stage starts from what the last one found.

    batch: int | None = None
    keeps_guiding: bool | None = None
    without: tuple[Skipped, ...] = ()

    def __post_init__(self) -> None:
        require(self.batch is None or self.batch >= 1, "batch must be 1 or more")
        parts = get_args(Skipped)
        require(set(self.without) <= set(parts), f"without is a list of {', '.join(parts)}")

    def suited_to(self, space: Space, budget: int, objectives: int) -> "Hybrid":
        require(
            space.dimensions <= MOST_AXES,
            f"hybrid searches up to {MOST_AXES} axes, not {space.dimensions:,}; use cascade or pso",
        )
        is_small = guided_suits(space, budget) and (objectives == 1 or budget <= _FRONT_OPENING)
        return replace(
            self,
            batch=self.batch or _USUAL_BATCH,
            keeps_guiding=is_small if self.keeps_guiding is None else self.keeps_guiding,
            without=tuple(sorted({*self.without, *(() if can_model(space) else ["guided"])})),
        )

    def with_in_flight(self, count: int) -> Algorithm:
        """With many in flight BFGS is left out, and then `guided` alone keeps workers busier."""
        if self.keeps_guiding and count > MOST_BATCH_FOR_BFGS and "guided" not in self.without:
            return Guided().with_in_flight(count)
        return super().with_in_flight(count)

    def one_at_a_time(self, batch: int) -> Algorithm:
        """Only `guided` can go on while some of its results are still out."""
        if "guided" in self.without:
            return Cascade(particles=_SINGLE_TRIAL_SWARM)
        return Guided().one_at_a_time(batch)

    def propose(self, context: SearchContext) -> Proposals:
        assert self.batch
        guided = Guided(batch=self.batch)
        if context.objectives > 1 or not len(numeric_axes(context.space)):
            return self._guided_then_cascade(guided, context)
        runs = []
        for problem in range(context.problems):
            swarm = None if "guided" in self.without else guided.swarm_for(context, problem)
            stages = Stages(Ledger(context, problem), swarm, self.batch, self.without)
            runs.append(run_stages(stages, bool(self.keeps_guiding)))
        return on_one_thread(runs[0] if len(runs) == 1 else _side_by_side(runs))

    def _guided_then_cascade(self, guided: Guided, context: SearchContext) -> Proposals:
        if "guided" not in self.without:
            until = context.budget if self.keeps_guiding else _FRONT_OPENING
            opening = guided.propose(context)
            scored = yield next(opening)
            while context.spent < until:
                scored = yield opening.send(scored)
        cascade = Cascade().suited_to(context.space, context.budget, context.objectives)
        if self.batch != _USUAL_BATCH:  # So many are to be in flight.
            cascade = Cascade(particles=max(self.batch or 0, _USUAL_BATCH))
        yield from cascade.propose(context)


def _side_by_side(runs: list[Stage[None]]) -> Proposals:
    """Advance one run for each problem. A shorter proposal is filled up with free repeats."""
    proposals = [next(run) for run in runs]
    while True:
        counts = [proposal.points.shape[1] for proposal in proposals]
        rows = [np.arange(max(counts)) % count for count in counts]
        points = [proposal.points[0, own] for proposal, own in zip(proposals, rows, strict=True)]
        moves = [np.resize(proposal.move, max(counts)) for proposal in proposals]
        scored = yield Proposal(np.array(points), np.array(moves))
        proposals = [
            run.send(Scored(scored.points[None, at, :count], scored.ids[None, at, :count]))
            for at, (run, count) in enumerate(zip(runs, counts, strict=True))
        ]
