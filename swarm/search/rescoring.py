"""Checking that an objective is still the one in the journal, by scoring stored points again.

Source text cannot show a changed file, global or database. Two calls of the objective can.
"""

import logging
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from swarm.arrays import Floats
from swarm.candidates.outcome import Outcome
from swarm.errors import SearchError
from swarm.fingerprint import fingerprint
from swarm.search.evaluation import Dispatcher
from swarm.search.identity import ObjectiveIdentity
from swarm.search.journal import Journal, Record, unpacked
from swarm.search.plan import Plan

_SINGLE_PRECISION = 1e-6  # Sums in float32 differ by this much from one batch size to another.
_DOUBLE_PRECISION = 1e-12
_NEIGHBOURS = 12
# Two draws may lie close together by chance, so a stored value may be many of their gaps away: the
# more, the more evaluations are at stake. In simulation, these bounds start 1 to 4 in 100 noisy
# searches afresh for nothing.
_MOST_GAPS_BETWEEN_DRAWS = (25, 60)
_MOST_NEIGHBOUR_DEVIATIONS = 5

_log = logging.getLogger(__name__)


def current_version(
    journal: Journal, plan: Plan, name: str, identity: ObjectiveIdentity, dispatcher: Dispatcher
) -> tuple[str, int]:
    """The key under which the objective's evaluations stand, and how often it has changed.

    An objective is checked once while the journal is open, however many searches share it.
    """
    signature = [list(plan.space.items()), plan.value_names, plan.problems, plan.noise]
    source = fingerprint([identity.key, signature, plan.vectorized])
    if source not in journal.checked:
        versions = [record for record in journal.objectives if record["source"] == source]
        alike = [record for record in versions if record["label"] == identity.label] or versions
        version = alike[-1]["version"] if alike else 0
        is_current = bool(versions) and _scores_as_stored(
            journal, f"{source}.{version}", plan, dispatcher
        )
        if not is_current:
            if versions:
                _log.warning("%s now scores a stored point otherwise", name)
            version = len(versions)
            about = {"source": source, "version": version, "label": identity.label}
            journal.add({"record": "objective", **about})
        journal.checked[source] = version
    return f"{source}.{journal.checked[source]}", journal.checked[source]


def _scores_as_stored(journal: Journal, objective: str, plan: Plan, dispatcher: Dispatcher) -> bool:
    searches = [record for record in journal.searches if record.get("objective") == objective]
    seeds = {record["search"]: record["settings"]["seed"] for record in searches}
    stored = [r for search in seeds for r in journal.evaluations[search] if r["status"] == "ok"]

    def score(record: Record) -> Outcome:
        seed = seeds[record["search"]]
        return dispatcher.score_alone(_codes(record), record["problem"], seed, record["number"])

    return not stored or is_unchanged(stored, plan, score)


def is_unchanged(stored: Sequence[Record], plan: Plan, score: Callable[[Record], Outcome]) -> bool:
    """Whether the objective still gives the stored values, judged from two calls.

    The best point goes first, since the answer rests on it. If that agrees, the second call goes
    to the point least like it. If not, it goes to the best again, which tells noise from change.

    Raises:
        SearchError: The objective cannot be called just now, as when a file is missing.
    """
    scores = np.array([[*record["values"], record["violation"]] for record in stored])
    best = int(np.lexsort((plan.signs[0] * scores[:, 0], scores[:, -1]))[0])
    points = plan.domain.locate(np.array([_codes(record) for record in stored]))
    gaps = np.where(plan.domain.unordered, points != points[best], points - points[best])
    is_elsewhere = np.array([record["problem"] != stored[best]["problem"] for record in stored])
    by_distance = np.lexsort(((gaps**2).sum(axis=1), is_elsewhere))
    agree = partial(_agree, spread=np.ptp(np.quantile(scores, [0.25, 0.75], axis=0), axis=0))
    most_gaps = np.clip(len(stored), *_MOST_GAPS_BETWEEN_DRAWS)

    is_random = plan.noise and not plan.noise.seeded
    first = score(stored[best])
    if agree(_row(first), scores[best]) and not is_random:
        farthest = by_distance[-1]
        second = score(stored[farthest])
        jitter = most_gaps * np.abs(_row(first) - scores[best])
        return _is_transient(second) or agree(_row(second), scores[farthest], margin=jitter)
    second = score(stored[best])
    if _is_transient(first) and _is_transient(second):
        assert second.detail
        raise SearchError(
            f"the objective now fails where it succeeded ({second.detail.reason});"
            " mend that, and the same call carries on"
        )
    draws = np.array([_row(outcome) for outcome in (first, second) if not _is_transient(outcome)])
    if not np.isfinite(draws).all():
        return False
    near = by_distance[:_NEIGHBOURS]
    # Noise is at most what neighbouring points differ by, and shows between the two draws.
    margin = _MOST_NEIGHBOUR_DEVIATIONS * scores[near[~is_elsewhere[near]]].std(axis=0)
    between_draws = most_gaps * np.ptp(draws, axis=0)
    if len(stored) < _NEIGHBOURS // 2:
        margin = between_draws
    elif between_draws.any() or not is_random:  # Counts may be noisy, and still repeat.
        margin = np.minimum(margin, between_draws)
    return agree(draws.mean(axis=0), scores[best], margin=margin)


def _agree(now: Floats, then: Floats, spread: Floats, margin: Floats | float = 0.0) -> bool:
    """Rounding is allowed for, but not so that a large offset could hide a change."""
    size = np.abs(then)
    rounding = _SINGLE_PRECISION * np.minimum(size, spread) + _DOUBLE_PRECISION * size
    return bool((np.abs(now - then) <= rounding + margin).all())


def _codes(record: Record) -> Floats:
    return unpacked(record.get("end") or record["codes"])


def _row(outcome: Outcome) -> Floats:
    return np.array([*outcome.values, outcome.violation])


def _is_transient(outcome: Outcome) -> bool:
    return bool(outcome.detail and outcome.detail.transient)
