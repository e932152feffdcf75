"""Which stage of the hybrid runs next, for one problem."""

import math

import numpy as np

from swarm.algorithms.hybrid.axis_search import axes_are_independent, search_axes
from swarm.algorithms.hybrid.ledger import Ledger, Stage
from swarm.algorithms.hybrid.quasi_newton import Descent
from swarm.algorithms.hybrid.stages import Stages

# These were chosen on BBOB instances from 11 up.
_BEST_FEW = 8  # On a small budget, BFGS must gain as much as so many best values lie apart.
_LASTING_STEPS_AN_AXIS = 1.5  # Or else it must last for so many, which it cannot on rough ground.
_GLOBAL_DEVIATION = 0.2  # In the unit cube.
_LARGEST_FIRST_POPULATION = 5  # In CMA-ES's usual ones.
_GENERATIONS_AN_AXIS = 20  # The first run's population leaves the budget for so many.
_LEAST_GENERATIONS_AN_AXIS = 10  # And that of a restart for so many.
_SHARE_IF_AHEAD = 3.0  # Evaluations for local restarts, for each that the global ones have had.
_SHARE_IF_BEHIND = 0.3
_SAME_OPTIMUM = 1e-6  # Values that differ by a smaller share are a tie.


def run_stages(stages: Stages, keeps_guiding: bool) -> Stage[None]:
    """Proposals without end, in the order that `Hybrid` describes."""
    ledger, context = stages.ledger, stages.ledger.context
    yield from stages.open()
    # A trained model's loss can be smooth at a tiny scale only. Gains there are no success.
    notable_gain = _spread_of_the_best(ledger) if keeps_guiding else 0.0
    descent = yield from stages.descend(ledger.best, ledger.best_merit, notable_gain=notable_gain)
    if keeps_guiding and not _has_succeeded(descent, notable_gain):
        yield from stages.guide(until=context.budget)
    all_numbers_are_real = len(ledger.real) == len(ledger.numeric)
    may_separate = ledger.is_exact and "axes" not in stages.without
    if may_separate and (yield from axes_are_independent(ledger)):
        yield from search_axes(ledger)
        yield from stages.descend(ledger.best, ledger.best_merit)
    elif descent and descent.has_learnt and all_numbers_are_real and "valley" not in stages.without:
        yield from stages.follow_valley(descent)
    if context.ranking.has_boundary:
        yield from stages.try_other_corners()
    is_real = all_numbers_are_real and not context.space.unordered.any()
    yield from _restart(stages, by_bfgs=bool(is_real and descent and descent.converged))


def _has_succeeded(descent: Descent | None, notable_gain: float) -> bool:
    if not descent:
        return False
    has_gained = descent.has_learnt and sum(descent.gains) >= notable_gain
    has_lasted = len(descent.gains) > _LASTING_STEPS_AN_AXIS * (len(descent.hessian) + 2)
    return descent.converged or has_gained or has_lasted


def _spread_of_the_best(ledger: Ledger) -> float:
    """How far the best few values so far lie apart."""
    archive = ledger.context.ranking.archive
    values = archive.values[archive.of_problem(ledger.problem)]
    best = np.sort(values[np.isfinite(values)])[:_BEST_FEW]
    return float(np.ptp(best)) if len(best) else 0.0


def _restart(stages: Stages, by_bfgs: bool) -> Stage[None]:
    """Take turns between global runs of CMA-ES and local restarts, without end."""
    ledger, context = stages.ledger, stages.ledger.context
    restart_locally = stages.descend_afresh if by_bfgs else stages.hop
    largest = _LARGEST_FIRST_POPULATION * stages.usual_population
    population = _affordable_population(stages, largest, _GENERATIONS_AN_AXIS)
    start = ledger.best.copy()
    start[ledger.numeric] = (start[ledger.numeric] + 0.5) / 2  # Halfway to the centre.
    best_global, best_local = math.inf, ledger.best_merit
    spent_globally = spent_locally = 0
    while True:
        before, rival = context.spent, ledger.best_merit
        merit = yield from stages.evolve(start, _GLOBAL_DEVIATION, population)
        best_global = min(best_global, merit)
        spent_globally += context.spent - before
        # A model costs more time than all the rest, so it goes once the optimum is found again.
        stages.is_screening &= not _is_tie(merit, rival)
        while "local_restarts" not in stages.without:
            is_ahead = best_local < best_global or _is_tie(best_local, best_global)
            share = _SHARE_IF_AHEAD if is_ahead else _SHARE_IF_BEHIND
            if spent_locally >= share * spent_globally:
                break
            before = context.spent
            best_local = min(best_local, (yield from restart_locally()))
            spent_locally += context.spent - before
        population = _affordable_population(stages, 2 * population, _LEAST_GENERATIONS_AN_AXIS)
        start = context.rng.uniform(0.1, 0.9, len(start))


def _affordable_population(stages: Stages, wanted: int, generations_an_axis: int) -> int:
    """The one that is wanted, unless the rest of the budget would leave it too few generations."""
    generations = generations_an_axis * (len(stages.ledger.numeric) + 2)
    affordable = int(stages.ledger.remaining / generations)
    return max(min(wanted, affordable), stages.smallest_population)


def _is_tie(merit: float, other: float) -> bool:
    return math.isclose(merit, other, rel_tol=_SAME_OPTIMUM, abs_tol=_SAME_OPTIMUM**2)
