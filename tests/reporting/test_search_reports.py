"""What a report says and draws of searches whose outcome is known."""

import numpy as np
import pandas as pd
import pytest

import swarm
from pipelines import cli
from swarm.reporting import ranks
from swarm.reporting.comparison import StudySearches
from swarm.reporting.convergence import convergence_figure, convergence_table
from swarm.reporting.search_verdict import search_verdict
from swarm.reporting.searches import search_sections
from swarm.search.summary import Run, summarise, table_of

LINE = {"x": swarm.Float(0, 1)}
PLANE = {"x": swarm.Float(0, 1), "y": swarm.Float(0.01, 1, log=True)}


def scripted(label, values, seed=0, **options):
    """A search that gets these values in turn. None is infeasible."""
    script = iter(values)

    def objective(_):
        value = next(script)
        return swarm.Score(value or 0.0, constraints=[float(value is None)])

    options = {"budget": len(values)} | options
    result = swarm.minimize(objective, LINE, swarm.Random(batch=1), seed=seed, **options)
    return Run(summarise([result], {"algorithm": label}), table_of([result], ""))


def searches_of(*runs):
    return StudySearches.led_by_first(runs)


def sentences(searches):
    (section,) = (own for own in search_sections(searches, {}) if own.title == "Search")
    return " ".join(block for block in section.blocks if isinstance(block, str))


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_the_verdict_names_a_baseline_that_won(direction, sign):
    runs = {"own": [9, 4, 5], "weak": [9, 8, 7], "strong": [9, 9, 3]}
    searches = searches_of(
        *(
            scripted(name, [sign * v for v in own], direction=direction)
            for name, own in runs.items()
        )
    )
    verdict = search_verdict(searches)
    assert (verdict.score.value, verdict.score.higher_is_better) == (4 * sign, sign < 0)
    assert str(verdict.baseline).startswith(
        f"Behind the best of 2 baselines: strong has value {3 * sign}, against {4 * sign} for own."
    )
    assert (verdict.gain.start, verdict.gain.end) == (9 * sign, 4 * sign)
    assert verdict.doubts == [f"A baseline did better: strong reached {3 * sign} with seed 0."]
    assert "own loses to strong." in sentences(searches)
    (comparison,) = searches.cases.values()
    assert list(comparison.curves["best"][:3]) == [9 * sign, 4 * sign, 4 * sign]


@pytest.mark.parametrize(
    ("own", "other", "standing"),
    [
        ([20, 13 + 1e-7], [20, 13], "level with"),
        ([20, 1e-7], [20, 1e-15], "level with"),
        ([2e-9, 1.5e-9], [2e-9, 1e-9], "behind"),  # All is small here, so that is a real loss.
        ([1e9, 0.5], [1e9, 0.4], "behind"),
    ],
)
def test_a_difference_counts_only_if_it_matters(own, other, standing):
    searches = searches_of(scripted("own", own), scripted("other", other))
    verdict, lost = search_verdict(searches), standing == "behind"
    assert verdict.baseline.standing == standing and bool(verdict.doubts) == lost
    assert ("loses to other" in sentences(searches)) == lost


def test_a_seed_with_nothing_feasible_never_makes_the_curve_worse():
    early, late = scripted("own", [2.0] * 20), scripted("own", [None] * 12 + [9.0] * 8, seed=1)
    comparisons = list(searches_of(early, late).cases.values())
    (row,) = convergence_table(comparisons).shown.to_dict("records")
    assert row["50%"] is None and row["75%"].mean == row["100%"].mean == 5.5
    line = convergence_figure(comparisons).figure.axes[0].lines[0].get_ydata()
    assert np.isnan(line[:12]).all() and set(line[12:]) == {5.5}


def test_a_search_that_stopped_is_drawn_to_its_own_end():
    stopped = scripted("own", [5, 4, 1], budget=30, stop=swarm.Stop(target=1))
    searches = searches_of(stopped, scripted("other", [6.0] * 30))
    figure = convergence_figure(list(searches.cases.values())).figure
    ends = {line.get_label(): line.get_xdata()[-1] for line in figure.axes[0].lines}
    assert (ends["own"], ends["other"]) == (3, 30)
    assert "In 3 evaluations of 30 (stopped by target)" in str(search_verdict(searches).gain)


def test_lucky_draws_are_not_drawn_as_progress():
    rng = np.random.default_rng(0)
    result = swarm.minimize(lambda _: rng.normal(), LINE, "pso", 400, noisy=True)
    line, end = result.plot.convergence().axes[0].lines
    assert result.history["value"].min() < -2.5 and np.abs(line.get_ydata()[20:]).max() < 0.7
    assert list(end.get_ydata()) == [result.best_value]


def test_the_advice_is_on_the_settings_that_the_result_uses():
    searches = searches_of(scripted("own", [1.0]))
    (case,) = searches.cases

    def advice(*values):
        section = search_sections(searches, {case: [{"x": x} for x in values]})[0]
        return " ".join(next(iter(section.blocks)).items)

    assert "end of the range" not in advice(0.5) and "bound" not in advice()
    assert "In 2 of 4 searches, the best x is at the upper end" in advice(1, 0.5, 1, 0.3)


def test_the_critical_difference_is_that_of_demsars_table():
    # Table 5 of Demšar (2006) gives q for two, four and ten methods.
    for methods, q in (2, 1.960), (4, 2.569), (10, 3.164):
        expected = q * np.sqrt(methods * (methods + 1) / (6 * 14))
        assert ranks.critical_difference(methods, 14) == pytest.approx(expected, rel=1e-3)


def test_mean_ranks_use_the_problems_that_the_methods_share():
    losses = pd.DataFrame({"a": 1.0, "b": 2.0, "c": 3.0, "d": np.nan}, index=list("pqrstuvw"))
    losses.loc["p", ["b", "d"]], losses.loc["odd"] = 1.0, [1.0, np.nan, np.nan, 2.0]
    text, diagram, table = ranks.rank_blocks(losses, "studies")
    assert table.data.set_index("method")["mean rank"].to_dict() == {
        "a": 1.0625,
        "b": 1.9375,
        "c": 3,
    }
    assert "Over 8 studies" in text and "That far behind: c." in text and "d, odd." in text
    bars = [line.get_xdata().round(1) for line in diagram.figure.axes[0].lines if line.get_lw() > 3]
    np.testing.assert_allclose(bars, [[1.06, 1.94], [1.94, 3]], atol=0.07)
    assert not list(ranks.rank_blocks(losses[:1], "studies"))


def test_a_result_plots_its_own_evaluations():
    space = PLANE | {"kind": swarm.Choice(["a", None]), "v": swarm.Float(0, 1, size=2)}
    result = swarm.minimize(
        lambda p: 5 * p["x"] + p["y"] / 9, space, "pso", 60, direction="maximize"
    )
    history = result.history
    assert result.plot.convergence().axes[0].lines[0].get_ydata()[-1] == result.best_value
    axes = result.plot.parallel_coordinates().axes[0]
    names = [label.get_text() for label in axes.get_xticklabels()]
    assert names == ["x", "y", "kind", "v[0]", "v[1]", "value"]
    assert len(axes.collections[0].get_segments()) == 60 and axes.lines[0].get_ydata()[-1] == 1
    assert {"a", "None"} < {text.get_text() for text in axes.texts}
    dots = result.plot.slices(["x"]).axes[0].collections[0].get_offsets()
    assert sorted(map(tuple, dots)) == sorted(zip(history["x"], history["value"], strict=True))
    assert result.plot.importance().axes[0].get_yticklabels()[0].get_text() == "x"
    with pytest.raises(swarm.InputError, match="several objectives"):
        result.plot.front()
    with pytest.raises(swarm.InputError, match="did you mean 'kind'"):
        result.plot.slices(["kinds"])


def test_a_front_is_plotted_in_the_users_own_signs():
    options = {"objectives": ["gain", "cost"], "direction": ["maximize", "minimize"]}
    result = swarm.minimize(lambda p: (p["x"], p["x"] + p["y"]), PLANE, "pso", 40, **options)
    dots = result.plot.front().axes[0].collections[0].get_offsets()
    np.testing.assert_array_equal(dots, result.front[["gain", "cost"]])


@pytest.mark.slow
def test_searches_from_python_get_pages_and_are_ranked_across_problems(project, capsys):
    def near_edge(p):
        return -abs(p["x"] - 0.9)

    def wind_farm(p):
        return -abs(p["x"] - 0.2)

    for objective in near_edge, wind_farm:
        for algorithm in "pso", "random":
            options = {"direction": "maximize", "tracking": True}
            result = swarm.minimize(objective, LINE, algorithm, 100, **options)
    cli.main(["report"])
    index = (project / "swarm-report/index.html").read_text(encoding="utf-8")
    assert 'href="wind_farm/report.html"' in index and "Critical-difference diagram" in index
    points = pd.read_csv("swarm-report/wind_farm/best_points.csv").set_index("method")
    assert points["value"]["random"] == pytest.approx(result.best_value)
    assert "higher is better" in pd.read_csv("swarm-report/index/studies.csv")["result"][0]

    cli.main(["report", "--only", "Wind Farm", "-o", "one"])
    assert [page.parent.name for page in project.glob("one/*/report.html")] == ["wind_farm"]
    with pytest.raises(SystemExit):
        cli.main(["report", "--only", "solar"])
    assert "there are: near_edge, wind_farm" in capsys.readouterr().err
