"""Asking and telling single trials, in any order and across restarts."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swarm
from swarm.search import campaign_state
from swarm.space import Space

PLANE = {"x": swarm.Float(-5, 5), "y": swarm.Float(-5, 5)}
GRID = {
    "kind": swarm.Choice([(8,), (8, 8), None]),
    "n": swarm.Int(1, 7, step=2),
    "extra": swarm.Float(0, 0.3, step=0.1, when={"n": [5, 7]}),
}


def bowl(p):
    return (p["x"] - 1) ** 2 + (p["y"] + 2) ** 2


def run(campaign, objective, count):
    for _ in range(count):
        trial = campaign.ask()
        campaign.tell(trial, objective(trial.params))


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "lab.jsonl"


@pytest.mark.parametrize(("algorithm", "budget"), [("auto", 40), ("pso", 300), ("cascade", 300)])
def test_results_may_come_in_any_order_and_one_never(algorithm, budget):
    campaign = swarm.Campaign(PLANE, algorithm=algorithm, budget=budget)
    rng, slow, waiting = np.random.default_rng(0), campaign.ask(), campaign.ask_many(4)
    while waiting:
        trial = waiting.pop(rng.integers(len(waiting)))
        campaign.tell(trial, bowl(trial.params))
        waiting += campaign.ask_many(1)
    assert campaign.pending == [slow] and not campaign.done
    with pytest.raises(swarm.SearchError, match=r"budget.*await their results: 0"):
        campaign.ask()
    campaign.tell(slow.number, bowl(slow.params))
    result = campaign.result()
    assert campaign.done and (len(result.history), result.stopped_by) == (budget, "budget")
    assert result.best_value == bowl(result.best_params) < 0.05


@pytest.mark.slow
@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    st.lists(
        st.sampled_from(["ask", "ask", "tell", "fail", "abandon", "change", "own"]),
        min_size=9,
        max_size=16,
    ),
    st.sampled_from(["auto", "pso"]),
)
def test_a_restart_before_every_call_changes_nothing(tmp_path_factory, actions, algorithm):
    path = tmp_path_factory.mktemp("campaign") / "lab.jsonl"
    steady = swarm.Campaign(PLANE, algorithm=algorithm)
    for turn, action in enumerate([*actions, "ask"]):
        for campaign in steady, swarm.Campaign(PLANE, algorithm=algorithm, journal=path):
            trial = campaign.pending[-1] if campaign.pending else None
            if action == "own":
                campaign.tell({"x": turn / 4, "y": 0}, float(turn))
            elif action == "ask" or not trial:
                campaign.ask()
            elif action == "abandon":
                campaign.abandon(trial)
            else:
                value = None if action == "fail" else bowl(trial.params)
                campaign.tell(trial, value, params={"x": 0.5} if action == "change" else None)
    assert swarm.Campaign(PLANE, algorithm=algorithm, journal=path).trials == steady.trials


def test_opening_proposes_again_only_the_trials_since_the_checkpoint(journal, monkeypatch):
    monkeypatch.setattr(campaign_state, "_TRIALS_A_CHECKPOINT", 5)
    steady, first = swarm.Campaign(PLANE), swarm.Campaign(PLANE, journal=journal)
    alongside = swarm.Campaign(PLANE, journal=journal)
    for campaign in steady, first:
        campaign.ask()  # It stays pending across both checkpoints.
        run(campaign, bowl, 11)
    reopened = swarm.Campaign(PLANE, journal=journal)
    assert (reopened.result().history["move"] != "told").sum() == 2
    for campaign in reopened, alongside:
        run(campaign, bowl, 2)
    run(steady, bowl, 4)
    assert first.trials == steady.trials and [trial.number for trial in first.pending] == [0]


@pytest.mark.parametrize("algorithm", ["auto", "cascade", "random", "grid"])
def test_no_point_is_repeated_until_the_space_is_exhausted(algorithm, journal):
    campaign = swarm.Campaign(GRID, algorithm=algorithm, journal=journal)
    campaign.tell({"kind": None, "n": 1}, 1.0)
    campaign.abandon(campaign.ask())
    run(campaign, lambda p: p["n"], 6)
    campaign.ask()
    campaign = swarm.Campaign(GRID, algorithm=algorithm, journal=journal, seed=1)
    while trials := campaign.ask_many(3):
        campaign.tell(trials[0], trials[0].params["n"])
    points = [str(trial.params) for trial in campaign.trials]
    assert len(points) == len(set(points)) == 3 * (2 + 2 * 4)
    assert {trial.params.get("extra") for trial in campaign.trials} == {None, 0, 0.1, 0.2, 0.3}


def test_failed_trials_cost_budget_and_abandoned_ones_do_not():
    campaign = swarm.Campaign(PLANE, budget=3)
    first, second, third = campaign.ask_many(9)
    assert campaign.tell(first, RuntimeError("spilt")).reason == "RuntimeError: spilt"
    assert campaign.tell(second, math.nan).state == "failed"
    campaign.abandon(third)
    run(campaign, bowl, 1)
    assert campaign.done
    assert campaign.result().history["status"].tolist() == ["failed", "failed", "ok"]
    assert campaign.tell(third, -1.0).value == campaign.result().best_value == -1


def test_changed_repeated_and_corrected_results(journal):
    campaign = swarm.Campaign(PLANE, direction="maximize", journal=journal)
    trial = campaign.ask()
    campaign.tell(trial, 87.0, params={"x": 2.5})
    used = {"x": 2.5, "y": trial.params["y"]}
    assert campaign.result().best_params == used
    assert campaign.tell(used, 9.0).number == 1 and campaign.result().best_value == 48
    with pytest.raises(swarm.InputError, match="overwrite=True"):
        campaign.tell(trial, 8.0)
    campaign.tell(trial, 8.0, overwrite=True)
    again = swarm.Campaign(PLANE, direction="maximize", journal=journal).result()
    assert again.best_value == 8.5 and again.history["trial"].tolist() == [0, 1]
    assert [87.0] in [record.get("values") for record in swarm.read_journal(journal)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((7, 1.0), "no trial 7"),
        ((0,), "needs the result"),
        ((0, "high"), "'high' is no result for trial 0"),
        ((0, [1, 2]), "2 values"),
        (({"x": 9, "y": 0}, 1.0), "outside the search space"),
        (({"x": 1}, 1.0), "no value for y"),
    ],
)
def test_a_bad_result_is_refused_and_leaves_the_trial_pending(arguments, message):
    campaign = swarm.Campaign(PLANE)
    trial = campaign.ask()
    with pytest.raises(swarm.InputError, match=message):
        campaign.tell(*arguments)
    assert campaign.trials == [trial]


def test_two_holders_of_a_journal_see_each_other(journal):
    one, other = (swarm.Campaign(PLANE, journal=journal) for _ in range(2))
    first, second = one.ask(), other.ask()
    with journal.open("ab") as file:
        file.write(b'{"record":"trial","numb')  # A third was killed as it wrote.
    other.tell(first.number, 1.0)
    assert one.pending == [second] and second.params != first.params
    assert not swarm.Campaign(PLANE, journal=journal, key="another assay").trials


def test_the_space_may_change_and_the_trials_stay(journal):
    campaign = swarm.Campaign({"x": swarm.Float(2, 5), "y": PLANE["y"]}, journal=journal)
    run(campaign, bowl, 15)
    waiting = campaign.ask()
    wider = swarm.Campaign(PLANE, journal=journal, budget=26)
    assert wider.pending == [waiting] and len(wider.result().history) == 15
    run(wider, bowl, 10)
    assert wider.result().best_value < 0.3

    space = PLANE | {"z": swarm.Float(0, 1)}
    assumed = swarm.Campaign(space, journal=journal, assume={"z": 0})
    assert assumed.result().best_params == wider.result().best_params | {"z": 0}
    guided = swarm.Campaign(space, journal=journal)
    assert len(guided.trials) == 26 and not len(guided.result().history)
    assert guided.ask().params == wider.result().best_params | {"z": pytest.approx(0.5)}
    assert guided.tell(waiting, 3.0).params == waiting.params


def test_a_sheet_of_trials_is_filled_in_and_added_once(tmp_path):
    campaign = swarm.Campaign(PLANE)
    campaign.ask_many(3)
    sheet = campaign.trials_dataframe().assign(value=[3.5, None, 1.5])
    sheet.to_csv(tmp_path / "sheet.csv", sep=";", decimal=",", float_format="%.15g")
    assert [trial.number for trial in campaign.add(tmp_path / "sheet.csv")] == [0, 2]
    assert campaign.add(tmp_path / "sheet.csv") == []
    assert [trial.value for trial in campaign.trials] == [3.5, None, 1.5]
    with pytest.raises(swarm.InputError, match="in 1 rows, y lies outside"):
        campaign.add(pd.DataFrame({"x": [0, 1], "y": [0, 6], "value": [1, 2]}))
    assert len(campaign.trials) == 3


def test_a_sheet_whose_points_were_rounded_or_changed_concludes_its_trials(tmp_path):
    campaign = swarm.Campaign(PLANE)
    campaign.ask_many(3)
    sheet = campaign.trials_dataframe().assign(value=[3.5, 2.5, 1.5]).round(1)
    sheet.loc[1, "x"] = 4.0
    pd.concat([sheet, sheet[2:].assign(value=1.7)]).to_csv(tmp_path / "sheet.csv")
    assert [trial.number for trial in campaign.add(tmp_path / "sheet.csv")] == [0, 1, 2, 3]
    assert campaign.add(tmp_path / "sheet.csv") == campaign.pending == []
    assert [trial.params["x"] for trial in campaign.trials[:3]] == sheet["x"].tolist()


def test_a_value_that_was_mended_in_the_sheet_is_a_correction_and_no_replicate():
    campaign = swarm.Campaign(PLANE, direction="maximize")
    campaign.ask_many(2)
    campaign.add(campaign.trials_dataframe().assign(value=[615, 50]))
    mended = campaign.trials_dataframe().assign(value=[61.5, 50])
    with pytest.raises(swarm.InputError, match="trial 0 has another result"):
        campaign.add(mended)
    assert [trial.number for trial in campaign.add(mended, overwrite=True)] == [0]
    assert (len(campaign.trials), campaign.result().best_value) == (2, 61.5)


def test_the_numbers_of_another_campaigns_trials_name_none_of_ours():
    campaign, other = swarm.Campaign(PLANE), swarm.Campaign(PLANE, seed=1)
    waiting = campaign.ask()
    other.tell(other.ask(), 2.0)
    assert [trial.number for trial in campaign.add(other)] == [1]
    assert campaign.pending == [waiting]


def test_a_mistyped_cell_is_named_and_never_read_as_empty(caplog):
    table = pd.DataFrame({"x": ["1", "2O", "3", "n/a"], "y": 0, "value": ["1", "2", "3..1", "4"]})
    found = swarm.Earlier(table).read(Space(PLANE), ["value"])
    assert found.values.ravel().tolist() == [4, 1]
    assert "'2O'" in caplog.text and "'3..1'" in caplog.text and "n/a" not in caplog.text
    assert "1 give no value for x" in caplog.text
    with pytest.raises(swarm.InputError, match="x lies outside"):
        swarm.Campaign(PLANE).add(table[:2])


def test_constraints_targets_and_fronts():
    bounded = swarm.Campaign(PLANE, constraints=lambda p: [2 - p["x"]], stop=swarm.Stop(target=1.5))
    bounded.tell({"x": 1, "y": -2}, 0.0)
    while not bounded.done:
        run(bounded, bowl, 1)
    assert bounded.result().stopped_by == "target" and 1 <= bounded.result().best_value <= 1.5
    both = swarm.Campaign({"n": swarm.Int(0, 5)}, direction=["minimize", "maximize"])
    run(both, lambda p: (p["n"], min(p["n"], 3)), 6)
    assert both.done and both.result().front["value_1"].tolist() == [0, 1, 2, 3]


def test_poor_curves_are_stopped_early():
    campaign = swarm.Campaign(PLANE, budget=20, direction="maximize", curve="best", race=True)
    while not campaign.done:
        trial = campaign.ask()
        for epoch in range(1, 21):
            if campaign.report(trial, -bowl(trial.params) - 1 / epoch):
                break
        campaign.tell(trial)
    result = campaign.result()
    assert "pruned" in [trial.state for trial in campaign.trials]
    assert result.best_value == -bowl(result.best_params) - 1 / 20


@pytest.mark.slow
def test_without_a_budget_it_goes_on():
    campaign = swarm.Campaign(PLANE, algorithm="pso")
    run(campaign, bowl, 450)
    assert not campaign.done and campaign.result().best_value < 0.01


@pytest.mark.slow
def test_a_campaign_is_one_mlflow_run_across_restarts(tmp_path, journal, monkeypatch):
    from swarm.tracking.store import Store

    monkeypatch.setattr(campaign_state, "_TRIALS_A_CHECKPOINT", 4)
    for count in 3, 2, 0:
        with swarm.Campaign(PLANE, budget=5, journal=journal, tracking=tmp_path) as campaign:
            run(campaign, bowl, count)
    (only,) = Store(swarm.Tracking(tmp_path)).runs(kind="search")
    assert only.info.status == "FINISHED" and only.data.metrics["evaluations"] == 5
    assert only.data.metrics["best_value"] == campaign.result().best_value
