"""Evaluations from before a search: where they come from, and their place in its space."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from swarm.arrays import Flags, Floats
from swarm.errors import require
from swarm.fingerprint import fingerprint
from swarm.space import Space

if TYPE_CHECKING:
    from swarm.search.earlier.tables import EvaluationTable

_log = logging.getLogger(__name__)


class EarlierEvaluations(NamedTuple):
    """Distinct earlier points, as codes of the new space. Some may lie outside its ranges.

    Attributes:
        values: As the objective gave them, and averaged over repeats of a point.
        unknown_axes: Flags the parameters of which the source says nothing.
    """

    codes: Floats
    values: Floats
    violation: Floats
    unknown_axes: Flags


@dataclass(frozen=True, eq=False)
class Earlier:
    """Earlier evaluations, with how to read them. Pass one as `earlier=`, or just its source.

    >>> import pandas as pd, swarm
    >>> table = pd.DataFrame({"x": [0, 1, 3, 4], "miss": [4, 1, 1, 4], "hours": [2, 3, 2, 5]})
    >>> earlier, space = swarm.Earlier(table, value="miss"), {"x": swarm.Float(0, 9)}
    >>> swarm.minimize(lambda p: (p["x"] - 2) ** 2, space, budget=8, earlier=earlier).best_value < 1
    True

    Args:
        source: A result, a campaign, an Optuna study, a DataFrame, a list of dicts, or the path of
            a journal, a run's folder or a table.
        value: The column that holds the value, or one for each objective. By default it is the
            one named as in the history, or else the only column of numbers that is no parameter.
        assume: The values that parameters had before they were searched. Without one, a parameter
            is taken to have been in the middle of its range.
        case: Which problem to read, of a run's folder that searched several.
    """

    source: Any = field(repr=False)
    value: str | Sequence[str] | None = field(default=None, kw_only=True)
    assume: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    case: str | None = field(default=None, kw_only=True)
    _read: dict[str, EarlierEvaluations] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, given: Any) -> "Earlier":
        """What an `earlier=` argument stands for."""
        return given if isinstance(given, Earlier) else cls(given)

    def table(self, space: Space, value_names: Sequence[str]) -> "EvaluationTable":
        """The source's successful evaluations, with the columns that this space asks for."""
        from swarm.search.earlier.sources import frame_of
        from swarm.search.earlier.tables import EvaluationTable

        frame = frame_of(self.source, space, self.case)
        return EvaluationTable.of(frame, space, value_names, self.value, self.assume)

    def read(self, space: Space, value_names: Sequence[str]) -> EarlierEvaluations:
        """The evaluations as a search over `space` takes them. The source is read once.

        Raises:
            InputError: The source cannot be read, or holds nothing about this space.
        """
        key = fingerprint([space.parameters, value_names])
        if key not in self._read:
            self._read[key] = _placed(self.table(space, value_names), space)
        return self._read[key]


def _placed(table: "EvaluationTable", space: Space) -> EarlierEvaluations:
    is_unknown = np.isnan(table.codes)
    middle = space.blank_absent(np.where(is_unknown, space.middle, table.codes))
    unknown_axes = np.asarray(is_unknown.all(axis=0))
    # A value between two steps is as good a guide at the nearer one. Adding 0 turns -0 into 0.
    codes = np.where(space.whole, np.round(middle), middle) + 0.0
    is_usable = ~np.isinf(codes).any(axis=1)
    require(is_usable.any(), "every earlier evaluation has a value that the space cannot hold")
    codes = codes[is_usable]
    _, first, group = np.unique(
        np.nan_to_num(codes, nan=np.inf), axis=0, return_index=True, return_inverse=True
    )
    scores = np.column_stack([table.values, table.violation])[is_usable]
    means = np.transpose([np.bincount(group, own) / np.bincount(group) for own in scores.T])
    inside = int(space.contains(codes).sum())
    is_guessed = is_unknown & ~np.isnan(middle)
    guessed = {name: is_guessed[:, axes].any(axis=1).sum() for name, axes in space.axes.items()}
    gaps = [f"{count} give no value for {name}" for name, count in guessed.items() if count]
    # A warning if there is something to check, since Python shows nothing less by default.
    _log.log(
        logging.WARNING if gaps or inside < len(table.codes) else logging.INFO,
        "%d of %d earlier evaluations lie in the search space%s",
        inside,
        len(table.codes),
        "".join(f"; {gap}" for gap in gaps),
    )
    return EarlierEvaluations(codes[first], means[:, :-1], means[:, -1], unknown_axes)
