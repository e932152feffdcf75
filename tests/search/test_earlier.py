"""Earlier evaluations guide a search at no cost, and never become its results."""

import numpy as np
import pandas as pd
import pytest

import swarm
from swarm.space import Space

PLANE = {"x": swarm.Float(-5, 5), "y": swarm.Float(-5, 5)}
NARROW = PLANE | {"x": swarm.Float(-5, 0)}


def bowl(p):
    return (p["x"] - 1) ** 2 + 3 * (p["y"] + 2) ** 2 + (p.get("z", 0) - 1) ** 2


@pytest.fixture(scope="module")
def first():
    return swarm.minimize(bowl, PLANE, budget=40)


def points(result):
    return {tuple(params.values()) for params, _ in result.evaluations()}


@pytest.mark.parametrize("algorithm", ["guided", "pso", "cascade", "random", "tpe"])
def test_only_the_best_point_is_measured_again(first, algorithm):
    result = swarm.minimize(bowl, PLANE, algorithm, budget=12, earlier=first)
    assert len(result.history) == 12 and result.best_value <= first.best_value
    assert points(result) & points(first) == {tuple(first.best_params.values())}


@pytest.mark.parametrize(
    ("before", "after", "least"),
    [
        (NARROW, PLANE, 1),
        (PLANE, NARROW, 2),
        (PLANE, PLANE | {"x": swarm.Float(4, 9)}, 10),
        (PLANE, PLANE | {"z": swarm.Float(-5, 5)}, 0),
        (PLANE | {"z": swarm.Float(-5, 5)}, PLANE, 1),
    ],
    ids=["widened", "narrowed", "moved", "added", "removed"],
)
@pytest.mark.slow
def test_a_changed_space_is_searched_better_than_from_nothing(before, after, least):
    earlier = swarm.minimize(bowl, before, budget=32)
    warm = swarm.minimize(bowl, after, budget=16, earlier=earlier)
    assert warm.best_value == bowl(warm.best_params) < least + 0.2
    assert warm.best_value <= swarm.minimize(bowl, after, budget=16).best_value


@pytest.mark.parametrize(("algorithm", "budget"), [("guided", 48), ("pso", 400)])
def test_a_changed_objective_gets_its_own_optimum(first, algorithm, budget):
    def moved(p):
        return 1000 + 50 * bowl({"x": p["x"] + 4, "y": -p["y"]})

    result = swarm.minimize(moved, PLANE, algorithm, budget, earlier=first)
    assert result.history["value"].tolist() == [moved(p) for p, _ in result.evaluations()]
    assert result.best_value == moved(result.best_params) < 1055


@pytest.mark.parametrize("algorithm", ["guided", "cascade"])
def test_a_change_that_spares_the_best_point_is_found_in_a_small_space(algorithm):
    space = {"n": swarm.Int(0, 7)}
    earlier = swarm.minimize(lambda p: p["n"], space)
    changed = swarm.minimize(
        lambda p: p["n"] - 9 * (p["n"] == 5), space, algorithm, earlier=earlier
    )
    assert changed.best_params == {"n": 5} and len(changed.history) == 8


def test_earlier_values_are_no_answer_when_nothing_succeeds(first):
    with pytest.raises(swarm.SearchError, match="no evaluation succeeded"):
        swarm.minimize(lambda p: None, PLANE, budget=6, earlier=first)
    missed = swarm.minimize(
        lambda p: bowl(p) + 5, PLANE, budget=8, earlier=first, stop=swarm.Stop(target=2)
    )
    assert missed.stopped_by == "budget"


def test_a_journal_guides_the_wider_search_that_it_then_resumes(tmp_path):
    journal = tmp_path / "journal.jsonl"
    swarm.maximize(lambda p: 1e6, NARROW, budget=5, journal=journal)  # An older objective.

    def hill(p):
        return -bowl(p)

    narrow = swarm.maximize(hill, NARROW, budget=20, journal=journal)
    wide = swarm.maximize(hill, PLANE, budget=12, journal=journal, earlier=journal)
    assert wide.evaluations()[0][0] == narrow.best_params and wide.best_value > narrow.best_value
    again = swarm.maximize(hill, PLANE, budget=12, journal=journal, earlier=journal)
    assert (again.origin.replayed, again.best_params) == (12, wide.best_params)


@pytest.mark.slow
def test_a_front_and_noise_take_earlier_evaluations_too(first):
    def both(p):
        return bowl(p), -p["x"]

    options = {"objectives": ["miss", "reach"], "budget": 60}
    front = swarm.minimize(
        both, PLANE, earlier=swarm.minimize(both, NARROW, **options), **options
    ).front
    assert front["miss"].tolist() == [bowl(row) for row in front.to_dict("records")]
    noise = swarm.Noise(seeded=True)
    noisy = swarm.minimize(
        lambda p, rng: bowl(p) + rng.normal(0, 0.1), PLANE, budget=20, noisy=noise, earlier=first
    )
    assert bowl(noisy.best_params) < 1.5


MIXED = {
    "heat": swarm.Float(20, 90),
    "salt_kind": swarm.Choice(["NaCl", "NA", None]),
    "stirred": swarm.Choice([False, True]),
    "layers": swarm.Choice([(8,), (8, 4)]),
    "dose": swarm.Int(0, 20, step=5, when={"stirred": True}),
    "mask": swarm.Bits(3),
}


def read(source, space=MIXED, **options):
    found = swarm.Earlier(source, **options).read(Space(space), ["value"])
    order = np.argsort(found.values[:, 0])
    return found.codes[order], found.values[order, 0]


@pytest.mark.parametrize("form", ["result", "frame", "csv", "excel", "journal"])
def test_every_saved_form_gives_the_same_evaluations(form, tmp_path):
    journal = tmp_path / "journal.jsonl"
    result = swarm.minimize(lambda p: p["heat"], MIXED, "random", 30, journal=journal)
    source = {"result": result, "frame": result.history, "journal": journal}.get(form)
    if form == "csv":
        result.history.to_csv(source := tmp_path / "history.csv", sep=";", decimal=",")
    elif form == "excel":
        result.history.to_excel(source := tmp_path / "history.xlsx")
    known = sorted((params for params, _ in result.evaluations()), key=lambda p: p["heat"])
    np.testing.assert_allclose(read(source)[0], [Space(MIXED).encode(params) for params in known])


def test_a_sheet_as_it_is_typed_at_the_bench(tmp_path, caplog):
    (path := tmp_path / "bench.csv").write_text(
        "Run;Heat (°C);Salt kind;Yield;Notes\n"
        "1;40,5;nacl ;0,31;fine\n2;60;NaCl;;spilt\n3;70;KCl;0,9;\n"
        "4;95;NA;0,5;\n5;40,5;NaCl;0,33;again\n",
        encoding="cp1252",
    )
    space = {name: MIXED[name] for name in ("heat", "salt_kind", "stirred")}
    codes, values = read(path, space, assume={"stirred": False})
    assert codes.tolist() == [[40.5, 0, 0], [95, 1, 0]] and values == pytest.approx([0.32, 0.5])
    assert "2 of 4 earlier evaluations lie in the search space" in caplog.text


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"x": [1], "loss": [1], "hours": [2]}), "say which column.*loss, hours"),
        (pd.DataFrame({"a": [1], "value": [1]}), "no column .* is named after a parameter"),
        (pd.DataFrame({"x": [1], "value": [np.nan]}), "no earlier evaluation has a number"),
        (pd.DataFrame({"x": [1], "value_0": [1], "value_1": [2]}), "say which column"),
        (pd.DataFrame(), "is empty"),
        ("nowhere.csv", "does not exist"),
        (3, "a table or a path, not 3"),
    ],
)
def test_a_source_that_cannot_be_used_is_refused(source, message):
    with pytest.raises(swarm.InputError, match=message):
        swarm.minimize(bowl, PLANE, earlier=source)
