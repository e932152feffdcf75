from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from swarm.tasks.qpcr.baseline import baseline_values
from swarm.tasks.qpcr.calling import call_amplification
from swarm.tasks.qpcr.plate import Curve, Plates
from swarm.tasks.qpcr.settings import QpcrSettings
from swarm.tasks.qpcr.simulation import drifting_curves

X = np.arange(1.0, 41)


def called(plates, **settings):
    return call_amplification(plates, QpcrSettings(**settings), settles=True)


def plate(*shapes, noise=0.003, x=X, seed=0):
    rng = np.random.default_rng(seed)
    wells = ({"well": f"A{n}", "plate": "p"} for n in range(len(shapes)))
    curves = (4 + y + rng.normal(0, noise, len(x)) for y in shapes)
    return Plates.of([Curve(about, x, y) for about, y in zip(wells, curves, strict=True)])


@pytest.mark.parametrize(
    ("drift", "noise", "height"),
    [("straight", "white", 10), ("straight", "smoothed", 12), ("settling", "autoregressive", 20)],
)
def test_rises_are_told_from_drift(drift, noise, height):
    plates, rises = drifting_curves(200, drift, noise, height=height)
    amplified = called(plates)["amplified"]
    assert amplified[rises].mean() >= 0.98 and amplified[~rises].mean() <= 0.01


def test_no_kind_of_drift_is_called_amplified():
    shapes = [
        sign * 0.4 * np.exp(-(X - lag).clip(0) / time) + slope * X
        for sign in (-1, 1)
        for lag in (0, 3)
        for time in (3, 10, 30)
        for slope in (0, 0.01)
    ]
    assert not called(plate(*shapes, 3e-4 * X**2, -expit(X - 20)))["amplified"].any()


def test_rounded_readings_that_hardly_move_are_not_amplified():
    plates = plate(*(slope * X for slope in np.linspace(1e-4, 1e-3, 12)), noise=0.001)
    assert not called(replace(plates, readings=plates.readings.round(2)))["amplified"].any()


@pytest.mark.parametrize("drift", [0.018 * X, -0.01 * X, 0.3 - 0.3 * np.exp(-X / 6)])
def test_the_baseline_under_a_late_rise_is_found(drift):
    calls = called(plate(*[drift + 0.3 * expit(0.6 * (X - 32))] * 6))
    assert calls["amplified"].all()
    assert baseline_values(calls, X)[:, 5:30] == pytest.approx(
        np.tile(4 + drift[5:30], (6, 1)), abs=0.02
    )


def test_a_rise_passes_through_inconclusive_as_it_grows():
    heights = np.linspace(0.005, 0.035, 100)
    calls = called(plate(*(height * expit(0.6 * (X - 24)) for height in heights)))
    typical = calls.assign(height=heights).groupby("call")["height"].mean()
    assert typical["not amplified"] < typical["inconclusive"] < typical["amplified"]
    assert calls["amplified"].equals(calls["call"] == "amplified")
    assert set(calls.loc[calls["call"] == "inconclusive", "reason"]) == {"a doubtful rise"}


@pytest.mark.parametrize(("middle", "rate"), [(1, 0.5), (2, 0.7), (3, 1), (4, 0.5)])
def test_a_rise_with_no_baseline_is_inconclusive(middle, rate):
    calls = called(plate(expit(rate * (X - middle)), *[expit(0.7 * (X - 20))] * 3))
    assert calls["call"].tolist() == ["inconclusive"] + ["amplified"] * 3


def test_stray_light_in_most_wells_and_one_wild_well_set_no_standard():
    heights = np.array([900, 5, 5, 5, *[0.05] * 12])
    calls = called(plate(*(height * expit(0.6 * (X - 24)) for height in heights)))
    assert calls["amplified"].tolist() == (heights > 1).tolist()


def test_cross_talk_is_no_amplification_unless_the_least_rise_is_set():
    plates = plate(*(height * expit(0.6 * (X - 24)) for height in (5, 5, 5, 0.1)))
    assert called(plates)["reason"].tolist() == [""] * 3 + ["a rise far below the other wells'"]
    assert called(plates, least_rise=0.05)["amplified"].all()
    assert set(called(plates, least_rise=9)["reason"]) == {"a rise below task.least_rise"}


@pytest.mark.parametrize("count", [10, 15, pytest.param(600, marks=pytest.mark.slow)])
def test_runs_of_any_length(count):
    x = np.arange(1.0, count + 1)
    rise = expit(min(24 / count, 1) * (x - 0.65 * count))
    assert called(plate(rise, x / count, x=x))["amplified"].tolist() == [True, False]


def test_calls_do_not_depend_on_the_order_or_the_unit():
    plates, _ = drifting_curves(30, "curved", "white", seed=1)
    other = replace(plates, readings=1e-4 * plates.readings[::-1] - 7)
    assert called(other)["probability"][::-1].tolist() == pytest.approx(
        called(plates)["probability"].tolist(), abs=1e-3
    )
