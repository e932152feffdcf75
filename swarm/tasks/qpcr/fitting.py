"""A plate's curves as one batch of fits, and how well each method did on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from swarm.arrays import Flags, Floats
from swarm.curves.objective import Fitness
from swarm.curves.problem import CurveProblem
from swarm.curves.result import CurveFit, fits_of
from swarm.search.summary import Summary
from swarm.solvers import Solver, SolverOptions
from swarm.solvers.descent import descend
from swarm.space import Space
from swarm.tasks.qpcr.baseline import baseline_values
from swarm.tasks.qpcr.plate import NOT_AMPLIFIED, Plates
from swarm.tasks.qpcr.settings import QpcrSettings

ALONE: dict[str, Solver] = {
    "lm_alone": "lm",
    "gauss_newton_alone": "gauss_newton",
    "newton_cg_alone": "newton_cg",
    "powell_alone": "powell",
}
_STEPS_ALONE = 300  # The most steps of a solver that runs as a baseline.
LONG_RUN = 60  # From so many readings, a run is fitted as the source paper's are.
_AS_GOOD = 1.001  # A fit within this factor of the least SSE has found the same optimum.


def model_for(settings: QpcrSettings, cycles: Floats) -> str:
    """The name of the built-in model that is fitted to a run of these cycles."""
    if settings.model != "auto":
        return settings.model
    return "double_sigmoid" if len(cycles) >= LONG_RUN else "logistic5"


@dataclass(frozen=True)
class PlateFitter:
    """Fits the curves of a study. Its arrays have a row for each that can be fitted."""

    plates: Plates
    calls: pd.DataFrame
    settings: QpcrSettings

    @property
    def model(self) -> str:
        """The name of the built-in model that is fitted."""
        return model_for(self.settings, self.plates.cycles)

    @cached_property
    def readings(self) -> Floats:
        return self.plates.readings[self.calls["fitted"]]

    @property
    def is_blank(self) -> Flags:
        """Flags the curves with no rise. Noise has many optima, and no result rests on its fit."""
        return np.asarray(self.calls.loc[self.calls["fitted"], "call"] == NOT_AMPLIFIED)

    def problem(self, fitness: Fitness = "sse") -> CurveProblem:
        """The readings less their baselines, as one batch of curves."""
        cycles = self.plates.cycles
        corrected = self.readings - baseline_values(self.calls[self.calls["fitted"]], cycles)
        return CurveProblem.of(
            self.model, cycles, corrected, fitness=fitness, solve_linear=self.settings.solve_linear
        ).within(self.settings.bounds)

    def r2(self, sse: Floats) -> Floats:
        """R² against the readings as they came, so that the baseline is part of the fit."""
        return 1 - sse / (np.nanvar(self.readings, axis=1) * np.isfinite(self.readings).sum(axis=1))

    def compare(
        self, searches: Sequence[Summary], baselines: Sequence[str]
    ) -> tuple[list[CurveFit], dict[str, pd.DataFrame]]:
        """Each curve's best fit by any method, polished, and the methods' own scores."""
        problem = self.problem()
        objective, curves = problem.objective, np.arange(len(self.readings))
        space = Space(objective.space)
        labels, found = [], []
        for search in searches:
            names = {"method": search.algorithm, "case": search.case, "seed": search.seed}
            labels.append(names | {"search": search.identity})
            best = [list(s["params"].values()) if s else space.low for s in search.solutions]
            found.append(np.array(best, dtype=float))
        for name in baselines:
            for seed in dict.fromkeys(search.seed for search in searches):
                starts = space.snap(np.random.default_rng(seed).random(found[0].shape))
                ends = descend(
                    objective, space, starts, curves, SolverOptions(ALONE[name], _STEPS_ALONE)
                )
                labels.append({"method": name, "case": searches[0].case, "seed": seed})
                found.append(ends.points)
        with np.errstate(all="ignore"):
            sse = np.array([objective.cost(points, curves) for points in found]) * problem.unit**2
        winners = np.array(found)[sse.argmin(axis=0), curves]
        fits = fits_of(problem, problem.polished(problem.scaled_params(winners)))
        counted = self.calls.loc[self.calls["fitted"], "amplified"].to_numpy()
        counted = counted if counted.any() else ~counted
        least = np.array([fit.sse for fit in fits])
        scores = pd.DataFrame(labels).assign(
            mean_r2=[self.r2(row)[counted].mean() for row in sse],
            worst_r2=[self.r2(row)[counted].min() for row in sse],
            share_at_best=(sse <= _AS_GOOD * least)[:, counted].mean(axis=1),
        )
        tables = {"scores": scores}
        if baselines:  # The first solver's fits alone, to show how it fails.
            params = problem.unscaled(objective.params_at(found[len(searches)], curves))
            lone = pd.DataFrame(params, columns=list(objective.names))
            tables["alone"] = lone.assign(r2=self.r2(sse[len(searches)]), method=baselines[0])
        return fits, tables
