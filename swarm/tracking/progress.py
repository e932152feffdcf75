"""The step metric `best` of a search's run."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.fingerprint import fingerprint
from swarm.search.best_so_far import JointFront, best_losses
from swarm.search.summary import Run, Summary
from swarm.tracking.bulk import MetricPoint
from swarm.tracking.store import IDENTITY, Store, TrackedRun

BEST = "best"
MAX_STEPS = 1000  # Three times what MLflow's charts draw of a curve.
_MAX_STEPS_OF_MANY_OBJECTIVES = 25  # From four on, each hypervolume takes milliseconds.
_MEASURED_AGAINST = "swarm.joint_front"  # A digest of the searches whose front that was.


def step_size(summary: Summary, evaluations: int) -> int:
    """Return how far apart the steps are in a search of this length.

    It is a power of two, so a search that stops early can fill in between the steps that it has.
    """
    most = MAX_STEPS if len(summary.value_names) < 4 else _MAX_STEPS_OF_MANY_OBJECTIVES
    return 1 << (max(evaluations - 1, 0) // most).bit_length()


def points_of(steps: Ints, values: Floats, key: str = BEST) -> list[MetricPoint]:
    """Return the points at which there is a value: before anything is feasible, there is none."""
    pairs = zip(values.tolist(), steps.tolist(), strict=True)
    return [MetricPoint(key, value, step) for value, step in pairs if math.isfinite(value)]


def best_points(run: Run, joint: JointFront | None = None, key: str = BEST) -> list[MetricPoint]:
    """Return the whole curve of an ended search, in the sign of its objective."""
    evaluations = np.arange(len(run.values))
    steps = np.union1d(evaluations[:: step_size(run.summary, len(evaluations))], evaluations[-1:])
    sign = run.summary.signs.item(0) if len(run.summary.value_names) == 1 else 1
    return points_of(steps, sign * best_losses(run, steps + 1, joint), key)


def is_known_at_once(summary: Summary) -> bool:
    """Whether the curve is simply the best evaluation so far, which no later one changes."""
    settings = summary.settings
    return len(summary.value_names) == 1 and not (settings["noisy"] or settings["problems"])


def log_fronts(
    store: Store, searches: Sequence[TrackedRun], load: Callable[[TrackedRun], Run]
) -> str:
    """Log how far each of these searches of one case fell short of their joint front.

    Args:
        store: Where they are.
        searches: Their runs.
        load: Gives a run's evaluations. It is not called if the curves are there already.

    Returns:
        The metric. It is `best`, unless a server holds that for another joint front, since a
        server cannot take a metric back.
    """
    digest = fingerprint(sorted(tracked.data.tags[IDENTITY] for tracked in searches))

    def is_done(tracked: TrackedRun, key: str) -> bool:
        return bool(tracked.data.tags.get(f"{_MEASURED_AGAINST}.{key}") == digest)

    is_taken = any(
        BEST in tracked.data.metrics and not is_done(tracked, BEST) for tracked in searches
    )
    is_taken &= not store.tracking.database
    key = f"{BEST}_of_{len(searches)}.{digest[:4]}" if is_taken else BEST
    if not all(is_done(tracked, key) for tracked in searches):
        runs = list(map(load, searches))
        joint = JointFront.of(runs)
        for tracked, run in zip(searches, runs, strict=True):
            store.replace_metric(tracked, key, best_points(run, joint, key))
            store.client.set_tag(tracked.info.run_id, f"{_MEASURED_AGAINST}.{key}", digest)
    return key
