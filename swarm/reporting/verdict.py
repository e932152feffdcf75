"""The verdict on a study: what its page opens with, and what the console and the index say.

A task fills in the numbers, and the sentences are made here, so that all tasks say it alike.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from swarm.arrays import Params
from swarm.reporting.blocks import ValueRange, counted, shown, told_apart

# Two results are level if they agree to this share, which is less than a table shows.
RELATIVE_TIE = 1e-5

Standing = Literal["ahead of", "level with", "behind"]


def standing(own: float, other: float, higher_is_better: bool, tolerance: float = 0) -> Standing:
    """Say how the value `own` compares with `other`. Within `tolerance`, they are level."""
    if math.isclose(own, other, rel_tol=RELATIVE_TIE, abs_tol=tolerance):
        return "level with"
    return "ahead of" if (own > other) == higher_is_better else "behind"


@dataclass(frozen=True)
class ReportedScore:
    """The one number that a study reports.

    Attributes:
        measure: What it is, such as "test auc".
        interval: How far it could be off, if that is known.
        interval_name: What kind of interval that is.
    """

    measure: str
    value: float
    higher_is_better: bool
    interval: ValueRange | None = None
    interval_name: str = "95% interval"

    def __str__(self) -> str:
        if math.isnan(self.value):
            return f"{self.measure} has no value"
        remarks = [f"{self.interval_name} {self.interval}"] if self.interval else []
        remarks.append(f"{'higher' if self.higher_is_better else 'lower'} is better")
        return f"{self.measure} {shown(float(self.value))} ({'; '.join(remarks)})"


@dataclass(frozen=True, kw_only=True)
class BestBaseline:
    """The baseline with the best `value`, out of `count`, beside the study's `own`.

    Attributes:
        measure: What both values are.
        own_name: Whose `own` is.
        tolerance: A difference up to this is none.
        evidence: Sentences on whether the difference could be chance.
    """

    name: str
    count: int
    measure: str
    value: float
    own: float
    higher_is_better: bool
    own_name: str = "this study"
    tolerance: float = 0.0
    evidence: str = ""

    @property
    def standing(self) -> Standing:
        """How the study's own result compares with the baseline's."""
        return standing(self.own, self.value, self.higher_is_better, self.tolerance)

    def __str__(self) -> str:
        which = "the only baseline" if self.count == 1 else f"the best of {self.count} baselines"
        own, other = told_apart(self.own, self.value)
        values = f"has {self.measure} {other}, against {own} for {self.own_name}"
        if self.standing == "level with":
            values = f"has {self.measure} {shown(self.value)}, as has {self.own_name}"
        sentence = f"{self.standing.capitalize()} {which}: {self.name} {values}."
        return f"{sentence} {self.evidence}".strip()


@dataclass(frozen=True, kw_only=True)
class SearchGain:
    """What a search added: its `measure` at the `start`, and at the `end`.

    Attributes:
        method: Who searched.
        effort: What it spent, such as "50 evaluations".
        start_name: What it set out from, such as "the best of its 4 start points".
        start: NaN if nothing there was feasible.
        remark: Sentences that qualify the gain.
    """

    method: str
    effort: str
    measure: str
    start_name: str
    start: float
    end: float
    higher_is_better: bool
    remark: str = ""

    @property
    def is_nil(self) -> bool:
        """Whether it ended where it began."""
        return standing(self.end, self.start, self.higher_is_better) == "level with"

    def __str__(self) -> str:
        start, end = told_apart(self.start, self.end)
        if not math.isfinite(self.start):
            outcome = f"reached {self.measure} {end}, from a start with no usable point"
        elif self.is_nil:
            outcome = f"added nothing to {self.start_name}: {self.measure} {shown(self.end)}"
        else:
            verb = "raised" if self.end > self.start else "lowered"
            outcome = f"{verb} the {self.measure} from {start} ({self.start_name}) to {end}"
        return f"In {self.effort}, {self.method} {outcome}. {self.remark}".strip()


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What a study came to. Leave out any part that does not apply.

    Attributes:
        score: The headline. A study with no single score says its outcome in a few words.
        subject: A sentence or two on what was scored, and where it came from.
        baseline: How it compares with the best baseline.
        gain: What the search added to its start.
        algorithm: What the study's own algorithm is. The report fills this in.
        doubts: A sentence for each thing that makes the score doubtful. The report adds the data's
            warnings, failed evaluations, and searches that the store has lost.
        picture: The name of the figure, from any section, that is moved up to stand with it.
        settings: The searched values that the result rests on, by the name of their case. The
            advice names those that lie on a bound of the search space.
    """

    score: ReportedScore | str
    subject: str = ""
    baseline: BestBaseline | None = None
    gain: SearchGain | None = None
    algorithm: str = ""
    doubts: Sequence[str] = ()
    picture: str = "convergence"
    settings: Mapping[str, Sequence[Params]] = field(default_factory=dict)

    def statements(self) -> list[tuple[str, str]]:
        """Return all that follows the score: a label and its sentences for each part."""
        parts = [("Result", self.subject), ("Baseline", self.baseline), ("Search", self.gain)]
        parts += [("Algorithm", self.algorithm)]
        parts += [("Doubt", doubt.rstrip(".") + ".") for doubt in self.doubts]
        return [(label, str(part)) for label, part in parts if part]

    def brief(self) -> dict[str, str]:
        """Return the verdict as the cells of one row of a table of studies."""
        baseline = self.baseline
        return {
            "result": str(self.score),
            "best baseline": f"{baseline.standing} {baseline.name}" if baseline else "",
            "doubts": counted(len(self.doubts), "doubt") if self.doubts else "",
        }
