"""SwarmSampler, by Optuna's own cases for samplers and on studies whose optimum is known."""

import pickle

import numpy as np
import optuna
import pytest
from optuna.testing import pytest_samplers
from optuna.trial import TrialState

import swarm

optuna.logging.set_verbosity(optuna.logging.ERROR)


@pytest.mark.slow
class TestOptunasCases(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return lambda: swarm.SwarmSampler(seed=0)


def bowl(trial):
    x, y = trial.suggest_float("x", -5, 5), trial.suggest_float("y", -5, 5)
    return (x - 1) ** 2 + (y + 2) ** 2


def studied(objective, trials, seed=0, n_jobs=1, **options):
    study = optuna.create_study(sampler=swarm.SwarmSampler(seed=seed), **options)
    study.optimize(objective, trials, n_jobs=n_jobs, catch=[ArithmeticError])
    return study


def test_one_seed_gives_one_study_and_maximising_mirrors_it():
    down, up = studied(bowl, 30), studied(lambda t: -bowl(t), 30, direction="maximize")
    assert [t.params for t in down.trials] == [t.params for t in up.trials]
    assert down.best_value < 0.05
    assert studied(bowl, 1, seed=1).best_params != down.trials[0].params


@pytest.mark.slow
def test_logs_steps_and_choices():
    def objective(trial):
        rate = trial.suggest_float("rate", 1e-6, 1, log=True)
        width = trial.suggest_int("width", 16, 256, step=16)
        share = trial.suggest_float("share", 0, 1, step=0.1)
        kind = trial.suggest_categorical("kind", ["a", None, 3.5])
        trial.suggest_int("seed", 0, 2**63 - 1)
        return (
            (np.log10(rate) + 4) ** 2 + abs(width - 96) / 64 + abs(share - 0.3) + (kind is not None)
        )

    best = studied(objective, 70).best_params
    assert (best["width"], best["share"], best["kind"]) == (96, 0.3, None)
    assert 5e-5 < best["rate"] < 2e-4


def test_a_conditional_space_is_covered_before_any_point_repeats():
    def objective(trial):
        if trial.suggest_categorical("model", ["linear", "net"]) == "linear":
            return trial.suggest_int("power", 1, 4)
        layers = trial.suggest_int("layers", 1, 3)
        return sum(trial.suggest_int(f"units{layer}", 1, 2) for layer in range(layers))

    study = studied(objective, 30)
    distinct = [str(trial.params) for trial in study.trials]
    assert len(set(distinct[:22])) == 4 + 2 + 4 + 8  # A few go to finding the conditions.


def test_the_best_branch_is_tuned():
    def objective(trial):
        kind = trial.suggest_categorical("kind", ["a", "b", "c"])
        return "bac".index(kind) + sum(
            (trial.suggest_float(f"{kind}{i}", -1, 1) - 0.4) ** 2 for i in (0, 1)
        )

    assert studied(objective, 50).best_value < 0.01


@pytest.mark.slow
def test_a_range_may_change_or_depend_on_another_value():
    study = studied(bowl, 15)
    study.optimize(lambda t: t.suggest_float("x", 7, 9) + abs(t.suggest_float("y", -5, 5)), 25)
    assert min(trial.value for trial in study.trials[15:]) < 7.2

    def nested(trial):
        top = trial.suggest_float("top", 0, 10)
        return (top - 8) ** 2 + (trial.suggest_float("part", 0, top) - 3) ** 2

    assert studied(nested, 40).best_value < 0.05


@pytest.mark.parametrize(
    "pruner", [optuna.pruners.MedianPruner(2), optuna.pruners.HyperbandPruner(1, 9)]
)
def test_pruned_trials_inform_the_search(pruner):
    def training(trial):
        loss = bowl(trial)
        for epoch in range(9):
            trial.report(-loss - 20 / (epoch + 1), epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
        return -loss - 20 / 9

    study = studied(training, 40, pruner=pruner, direction="maximize", study_name="pruned")
    assert len(study.get_trials(states=[TrialState.PRUNED])) >= 4
    assert study.best_value > -20 / 9 - 0.05


def test_the_search_improves_on_pruned_trials_alone():
    def always_pruned(trial):
        trial.report(bowl(trial), 0)
        raise optuna.TrialPruned

    assert min(t.intermediate_values[0] for t in studied(always_pruned, 30).trials) < 0.05


@pytest.mark.parametrize("by_function", [False, True])
@pytest.mark.slow
def test_constraints_and_failures_are_avoided(by_function):
    def objective(trial):
        value = bowl(trial)
        if not by_function:
            trial.set_constraint("right", 2 - trial.params["x"])
        return value if trial.params["y"] < 2 else 1 / 0

    rule = (lambda trial: [2 - trial.params["x"]]) if by_function else None
    study = optuna.create_study(sampler=swarm.SwarmSampler(seed=0, constraints_func=rule))
    study.optimize(objective, 50, catch=[ZeroDivisionError])
    assert 1 <= study.best_value < 1.3


@pytest.mark.slow
def test_several_objectives_each_with_its_direction():
    def objective(trial):
        x, waste = trial.suggest_float("x", 0, 1), trial.suggest_float("waste", 0, 5)
        return x + waste, x**0.5 - waste

    front = studied(objective, 100, directions=["minimize", "maximize"]).best_trials
    assert len(front) >= 15 and np.median([trial.params["waste"] for trial in front]) < 0.02
    assert np.ptp([trial.params["x"] for trial in front]) > 0.7


def test_enqueued_trials_are_run_and_learnt_from():
    def needle(trial):
        return min(bowl(trial), 0.3)

    study = optuna.create_study(sampler=swarm.SwarmSampler(seed=0))
    study.enqueue_trial({"x": 1.3, "y": -2.3})
    study.enqueue_trial({"x": 0})
    study.optimize(needle, 40)
    assert study.trials[0].params == {"x": 1.3, "y": -2.3} and study.trials[1].params["x"] == 0
    assert study.best_value < 0.02


def test_threads_repeat_no_point():
    study = studied(bowl, 40, n_jobs=4)
    assert len({str(trial.params) for trial in study.trials}) == 40 and study.best_value < 0.3


@pytest.mark.slow
def test_a_stored_study_goes_on_under_new_samplers_with_the_same_seed(tmp_path):
    def opened(sampler):
        backend = optuna.storages.journal.JournalFileBackend(str(tmp_path / "study.log"))
        storage = optuna.storages.JournalStorage(backend)
        return optuna.create_study(
            storage=storage, sampler=sampler, study_name="s", load_if_exists=True
        )

    one = opened(swarm.SwarmSampler(seed=0))
    one.optimize(bowl, 12)
    other = opened(pickle.loads(pickle.dumps(one.sampler)))
    for _ in range(10):
        asked = [(study, trial := study.ask(), bowl(trial)) for study in (one, other)]
        for study, trial, value in asked:
            study.tell(trial, value)
    assert len({str(trial.params) for trial in one.trials}) == 32 and one.best_value < 0.05


def test_an_optuna_study_guides_minimize():
    study = studied(bowl, 10)
    space = {"x": swarm.Float(-9, 9), "y": swarm.Float(-9, 9)}
    result = swarm.minimize(lambda p: 0.0, space, budget=1, earlier=study)
    assert result.best_params == study.best_params
