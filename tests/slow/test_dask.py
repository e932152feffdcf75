import json
import os
import time

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from processes import dask_cluster, free_port
from samples import QUICK, class_log

import swarm
from swarm.testing.contract import repeatable

pytestmark = pytest.mark.slow
LINE = {"x": swarm.Float(-5, 5)}


def test_workers_may_die_and_join_while_a_client_searches(tmp_path):
    from distributed import Client

    def kills_its_dask_worker_once(p):
        time.sleep(0.02)
        if os.getppid() != late_pid and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getppid(), 9)
        return swarm.Score(p["x"] ** 2, notes={"worker": os.getppid()})

    search = {"algorithm": "cascade", "budget": 120, "in_flight": 16}
    with dask_cluster(tmp_path, workers=1) as (address, add_worker), Client(address) as client:
        client.wait_for_workers(1, timeout=60)
        late_pid = add_worker().pid  # It must not be the one to die, however soon it joins.
        history = swarm.minimize(kills_its_dask_worker_once, LINE, **search, workers=client).history
        assert late_pid in set(history.pop("worker")) and (tmp_path / "died").exists()
        assert client.submit(abs, -1).result() == 1
    calm = swarm.minimize(lambda p: p["x"] ** 2, LINE, **search).history
    assert_frame_equal(repeatable(history), repeatable(calm))


@pytest.mark.parametrize(
    "study",
    [
        ["data.path=log.csv", "data.target=state", *QUICK, "baselines=[xgboost]"],
        ["task=qpcr", "data.simulate.samples=2", "budget=200", "workers=1"],
    ],
    ids=["by point", "by generation"],
)
def test_a_setting_names_the_scheduler(shell, tmp_path, tmp_path_factory, study):
    class_log().to_csv(tmp_path / "log.csv", index=False)
    with dask_cluster(tmp_path_factory.mktemp("elsewhere")) as (address, _):
        shell("swarm", "run", *study, f"scheduler={address}", "out=there")
    shell("swarm", "run", *study, "out=here")
    here, there = (tmp_path / out for out in ("here", "there"))
    assert len({json.dumps((out / "metrics.json").read_text()) for out in (here, there)}) == 1
    tables = (pd.read_parquet(out / "evaluations.parquet") for out in (here, there))
    assert_frame_equal(*map(repeatable, tables))


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr("swarm.workers.cluster._SECONDS_TO_CONNECT", 1)
    for nowhere in f"tcp://127.0.0.1:{free_port()}", "missing.json":
        with pytest.raises(swarm.InputError, match="cannot reach a Dask scheduler"):
            swarm.minimize(lambda p: 0, LINE, workers=nowhere)
