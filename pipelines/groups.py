"""The studies, sweeps and other searches of an MLflow store, each with the runs that make it up."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from swarm.fingerprint import fingerprint
from swarm.formats import read_json
from swarm.tracking import SWEEP, TASK, TITLE
from swarm.tracking.store import DATA_FINGERPRINT, IDENTITY, Store, TrackedRun


class RunGroup(NamedTuple):
    """Runs that are looked at together.

    Attributes:
        key: Stays the same when the group gains runs.
        label: What it is, in words.
        studies: The runs that hold a study's scores and model.
        searches: The runs of the searches.
        is_pool: Whether `swarm report` compares these searches with one another.
    """

    key: str
    label: str
    studies: Sequence[TrackedRun]
    searches: Sequence[TrackedRun]
    is_pool: bool = False


def groups_of(
    store: Store, studies: Sequence[TrackedRun], searches: Sequence[TrackedRun]
) -> list[RunGroup]:
    """Return the groups of these finished runs. Groups with the same runs are given once."""
    groups: dict[frozenset[str], RunGroup] = {}
    for group in (*_of_studies(store, studies, searches), *_of_loose_searches(searches)):
        members = frozenset(run.info.run_id for run in (*group.studies, *group.searches))
        first = groups.setdefault(members, group)
        groups[members] = first._replace(is_pool=first.is_pool or group.is_pool)
    return list(groups.values())


def _of_studies(
    store: Store, studies: Sequence[TrackedRun], searches: Sequence[TrackedRun]
) -> Iterator[RunGroup]:
    """Yield each sweep, each study outside one, and each pool of studies."""
    by_identity = {run.data.tags[IDENTITY]: run for run in searches}
    pools: dict[str, list[TrackedRun]] = defaultdict(list)
    identities: dict[str, list[str]] = {}
    for study in studies:
        with store.downloaded(study, "findings/findings.json") as path:
            facts = read_json(path, "study")["facts"]
        pools[facts["pool"]].append(study)
        identities[study.info.run_id] = facts["searches"]

    def group(
        key: str, label: str, members: Sequence[TrackedRun], is_pool: bool = False
    ) -> RunGroup:
        own = dict.fromkeys(i for study in members for i in identities[study.info.run_id])
        held = [by_identity[identity] for identity in own if identity in by_identity]
        return RunGroup(key, label, members, held, is_pool)

    swept = set()
    for tag in dict.fromkeys(
        t for study in studies for t in study.data.tags if t.startswith(SWEEP)
    ):
        # The value begins with the time of the launch, and only the latest launch counts.
        launch = max(study.data.tags.get(tag, "") for study in studies)
        jobs = [study for study in studies if study.data.tags.get(tag) == launch]
        swept |= {job.info.run_id for job in jobs}
        label = f"sweep of {launch.partition(' ')[2]}: {_titles(jobs)}"
        yield group(tag.removeprefix(SWEEP), label, jobs)
    for pool, members in pools.items():
        # A job of a sweep has a link of its own only if it is compared with no other.
        for study in (s for s in members if s.info.run_id not in swept or len(members) == 1):
            settings = "{algorithm}, seed {seed}, budget {budget}".format_map(study.data.params)
            yield group(study.data.tags[IDENTITY], f"{_titles([study])}: {settings}", [study])
        label = f"{_titles(members)}: {len(members)} studies together"
        yield group(pool, label, members, is_pool=True)


def _of_loose_searches(searches: Sequence[TrackedRun]) -> Iterator[RunGroup]:
    """Yield a group for each problem that was searched outside any study, as from Python."""
    problems: dict[tuple[str, ...], list[TrackedRun]] = defaultdict(list)
    for run in (run for run in searches if TASK not in run.data.tags):
        params = run.data.params
        space = fingerprint(sorted(i for i in params.items() if i[0].startswith("search.space")))
        problems[params["case"], params["budget"], run.data.tags[DATA_FINGERPRINT], space].append(
            run
        )
    for problem, runs in problems.items():
        label = f"{problem[0]}, with a budget of {problem[1]}"
        yield RunGroup(fingerprint(problem), label, [], runs, is_pool=True)


def _titles(studies: Sequence[TrackedRun]) -> str:
    return ", ".join(dict.fromkeys(study.data.tags[TITLE] for study in studies))
