"""Hydra's sweep syntax as a search space."""

import numpy as np
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import assume, given
from hypothesis import strategies as st

import swarm
from pipelines.overrides import quoted
from pipelines.sweeper.custom_space import CustomSpace
from pipelines.sweeper.space import SweepSpace
from swarm.space import Space


def parsed(*arguments, params=None, search_space=None):
    return SweepSpace.parse(search_space or {}, params or {}, arguments, None)


def read_by_hydra(line):
    return OverridesParser.create().parse_overrides([line])[0]


def every_value(line):
    """What Hydra reads in the overrides of all jobs that this sweep can make."""
    sweep = parsed(line)
    space = Space(sweep.parameters)
    count = int(space.size)
    points = space.rows(space.snap((np.arange(count)[:, None] + 0.5) / count))
    return [read_by_hydra(*sweep.overrides(point)).value() for point in points]


@pytest.mark.parametrize(
    ("sweep", "parameter"),
    [
        ("interval(0, 1)", swarm.Float(0, 1)),
        ("tag(log, interval(1e-5, 0.1))", swarm.Float(1e-5, 0.1, log=True)),
        ("int(interval(1, 8))", swarm.Int(1, 8)),
        ("tag(log, int(interval(16, 1024)))", swarm.Int(16, 1024, log=True)),
        ("range(0, 1000000000)", swarm.Int(0, 999_999_999)),
        ("shuffle(choice(64, 16, 32, 16))", swarm.Choice([16, 32, 64])),
        ("true,null,'a b',[1,2]", swarm.Choice([True, None, "a b", "[1,2]"])),
    ],
)
def test_a_sweep_is_a_parameter(sweep, parameter):
    assert parsed(f"++a.b={sweep}").parameters == {"a.b": parameter}


@given(st.integers(-9, 9), st.integers(-9, 9), st.integers(-4, 4))
def test_a_range_has_the_values_that_hydra_gives_it(start, stop, step):
    assume(step and range(start, stop, step))
    line = f"x=range({start},{stop},{step})"
    assert every_value(line) == sorted(read_by_hydra(line).sweep_iterator())


def test_a_range_of_decimals_has_no_rounding_errors():
    assert every_value("x=range(0.1,0.5,0.1)") == [0.1, 0.2, 0.3, 0.4]


def test_a_choice_reaches_the_job_as_it_was_written():
    texts = ["it's", "1", "a,b", "C:\\data", "null", "é ü"]
    line = f"x={','.join(map(quoted, texts))},1,1.0,null,[1,'2'],{{a:1}},a\\ b"
    values = every_value(line)
    assert repr(values) == repr([*texts, 1, 1.0, None, [1, "2"], {"a": 1}, "a b"])


def test_the_command_line_wins_and_prefixes_are_kept():
    old = {
        "a": {"type": "int", "low": 0, "high": 9, "step": 3},
        "b": {"type": "float", "low": 0, "high": 1},
    }
    params = {"+c": "1,2", "d": 5, "e": None, "f": {"g": "choice(u,v)"}, "~h": None}
    space = parsed("b=0.5", "d=1,2", search_space=old, params=params)
    assert space.parameters["a"] == swarm.Int(0, 9, step=3)
    overrides = space.overrides({"a": 3, "c": 2, "f.g": "v", "d": 1})
    assert sorted(overrides) == ["+c=2", "a=3", "b=0.5", "d=1", "e=null", "f.g=v", "~h"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("x=range(3,3)", "the range is empty"),
        ("x=interval(1,0)", "low is above high"),
        ("x=tag(log,interval(0,1))", "above zero"),
        ("x=intervall(0,1)", "Unknown function 'intervall'"),
        ("x=interval(0,1", "no viable alternative"),
    ],
)
def test_a_faulty_sweep_is_named_in_one_line(line, cause):
    with pytest.raises(swarm.InputError, match=cause) as raised:
        parsed(line)
    assert str(raised.value).startswith(line) and "\n" not in str(raised.value)


def test_a_custom_space_has_conditions_and_moving_ranges_and_repeats_no_job(monkeypatch):
    def suggest(trial):
        depth = trial.params["depth"]
        trial.suggest_int("+frozen", 0, depth - 1)
        if trial.suggest_categorical("kind", ["a", "b"]) == "b":
            trial.suggest_int("width", 8, 16, step=8)
        if depth == 3:
            trial.suggest_categorical("skip", [True, False])

    monkeypatch.setattr("pipelines.sweeper.custom_space._PROBES", 40)
    space = CustomSpace(parsed("depth=range(1,4)"), suggest)
    assert space.parameters["width"] == swarm.Int(8, 16, step=8, when={"kind": ["b"]})
    campaign = swarm.Campaign(space.parameters, algorithm="random", repair=space.canonical)
    jobs = {tuple(space.overrides(trial.params)) for trial in campaign.ask_many(27)}
    assert len(jobs) == (1 + 2 + 3 * 2) * 3
    assert ("depth=3", "+frozen=2", "kind=b", "width=16", "skip=False") in jobs
