from dataclasses import replace

import pytest

import swarm
from swarm.search.summary import summarise
from swarm.tasks import Folders
from swarm.tasks.qpcr import Qpcr


@pytest.fixture
def analyse(tmp_path):
    """The tables of a study, with no tracking and no report."""

    def run(data, seed=0, **settings):
        task, folders = Qpcr(settings, data), Folders(tmp_path / "analysis")
        task.prepare(folders).save(folders.data)
        (case,) = task.cases(folders)
        results = swarm.execute(case.objective, replace(case.plan, budget=1000, seed=seed))
        return vars(task.evaluate(folders, [summarise(results, {})], [], None))

    return run
