"""A study's searches, grouped by case and by algorithm, and the numbers that compare them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from swarm.arrays import Floats, Ints
from swarm.reporting.statistics import levelled
from swarm.search.best_so_far import JointFront, best_losses
from swarm.search.summary import Run, Summary

_CURVE_POINTS = 150  # About one for every two pixels of a panel.
_FRONT_CURVE_POINTS = 25  # Fewer, since each costs a hypervolume.
_RECENT_SHARE = 0.1  # Of a noisy search's evaluations, those that a running median takes in.
# Searches that close in on zero never agree to a share of their values. They are level if they
# differ by less than this, or by this share of their first values where those are below one.
_ABSOLUTE_TIE = 1e-6


@dataclass(frozen=True)
class SearchComparison:
    """The searches of one case, compared across algorithms and seeds.

    A loss is a value times `sign`, so that lower is better. With several objectives, it is the
    share by which a search's hypervolume falls short of that of all their fronts together.
    """

    runs: Sequence[Run]

    @property
    def summary(self) -> Summary:
        """The first search's summary, whose case, space and budget stand for all."""
        return self.runs[0].summary

    @property
    def has_front(self) -> bool:
        """Whether there are several objectives."""
        return len(self.summary.value_names) > 1

    @property
    def is_batch(self) -> bool:
        """Whether each search holds many problems, and its value is their mean."""
        return bool(self.summary.settings["problems"])

    @property
    def is_noisy(self) -> bool:
        """Whether the values are noisy draws of one objective."""
        return bool(self.summary.settings["noisy"]) and not (self.has_front or self.is_batch)

    @property
    def measure(self) -> str:
        """What the values are, in words."""
        return "hypervolume shortfall" if self.has_front else self.summary.measure

    @property
    def sign(self) -> float:
        """Turns a loss into the value that a reader is shown, and back."""
        return 1.0 if self.has_front else float(self.summary.signs[0])

    @property
    def higher_is_better(self) -> bool:
        """Whether the value was maximised."""
        return self.sign < 0

    @cached_property
    def by_algorithm(self) -> dict[str, list[Run]]:
        """The runs of each algorithm, in the order in which the algorithms first appear."""
        names = dict.fromkeys(run.summary.algorithm for run in self.runs)
        return {name: [r for r in self.runs if r.summary.algorithm == name] for name in names}

    @cached_property
    def joint_front(self) -> JointFront | None:
        """What each search's front is measured against, if there are several objectives."""
        return JointFront.of(self.runs) if self.has_front else None

    def final_loss(self, run: Run) -> float:
        """Return the loss that `run` ended with, or infinity if it found nothing feasible."""
        return self.joint_front.shortfall(run.front) if self.joint_front else run.summary.best_loss

    @cached_property
    def tolerance(self) -> float:
        """The difference between two losses that is too small to call one of them better."""
        losses = np.concatenate([run.values[:, 0] for run in self.runs])
        first = np.abs(losses[np.isfinite(losses)][:10])
        return _ABSOLUTE_TIE * (min(float(first.max()), 1.0) if len(first) else 1.0)

    @cached_property
    def finals(self) -> pd.DataFrame:
        """A row for each search. Its `loss` is one number for all that are level with it."""
        losses = np.array([self.final_loss(run) for run in self.runs])
        table = pd.DataFrame(
            {
                "case": run.summary.case,
                "method": run.summary.algorithm,
                "seed": run.summary.seed,
                "evaluations": len(run.table) / (run.summary.settings["problems"] or 1),
                "failed": int((run.table["status"] == "failed").sum()),
                "seconds": run.table["seconds"].sum(),
            }
            for run in self.runs
        )
        return table.assign(value=self._values(losses), loss=levelled(losses, self.tolerance))

    def values_after(self, run: Run, counts: Ints) -> dict[str, Floats]:
        """Return a search's progress after each count of evaluations, also past its end.

        That is its `best` value, which is NaN until a point is feasible. Under noise the best is
        partly luck, so there is also the median of its `recent` draws, which is not.
        """
        progress = {"best": self._values(best_losses(run, counts, self.joint_front))}
        if self.is_noisy:
            draws = pd.Series(self._values(np.append(np.inf, run.values[:, 0])))
            window = max(round(_RECENT_SHARE * self.summary.budget), 1)
            recent = draws.rolling(window, min_periods=1).median().to_numpy()
            progress["recent"] = recent[np.minimum(counts, len(run.values))]
        return progress

    def _values(self, losses: Floats) -> Floats:
        return np.where(np.isfinite(losses), losses * self.sign, np.nan)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Every search's progress at even steps up to its own end, in long form."""
        longest = max(len(run.values) for run in self.runs)
        points = _FRONT_CURVE_POINTS if self.has_front else _CURVE_POINTS
        steps = np.linspace(1, max(longest, 1), points).round().astype(np.int64)
        parts = []
        for run in self.runs:
            about, counts = run.summary, np.unique(np.minimum(steps, len(run.values)))
            labels = {"case": about.case, "algorithm": about.algorithm, "seed": about.seed}
            progress = {"evaluations": counts, **self.values_after(run, counts)}
            parts.append(pd.DataFrame(labels | progress))
        return pd.concat(parts, ignore_index=True)


@dataclass(frozen=True)
class StudySearches:
    """All the searches that a report is about.

    Attributes:
        method: The label of the study's own algorithm. The others are its baselines.
        seed: The study's first seed. A final model comes from that method and seed.
        missing: How many of the study's searches the tracking store no longer has.
    """

    runs: Sequence[Run]
    method: str
    seed: int
    missing: int = 0

    @classmethod
    def led_by_first(cls, runs: Sequence[Run]) -> Self:
        """Return these searches, with the first as the study's own."""
        return (
            cls(runs, runs[0].summary.algorithm, runs[0].summary.seed) if runs else cls([], "", 0)
        )

    @cached_property
    def cases(self) -> dict[str, SearchComparison]:
        """The comparison of each case, by its name."""
        names = dict.fromkeys(run.summary.case for run in self.runs)
        return {n: SearchComparison([r for r in self.runs if r.summary.case == n]) for n in names}

    def own(self, case: str) -> Run | None:
        """Return the search of `case` by the study's own method and first seed, if it is there."""
        wanted = (case, self.method, self.seed)
        labelled = ((run, run.summary) for run in self.runs)
        return next((run for run, s in labelled if (s.case, s.algorithm, s.seed) == wanted), None)
