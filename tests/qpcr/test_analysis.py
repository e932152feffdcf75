import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

from swarm.errors import InputError
from swarm.tasks.qpcr.simulation import EFFICIENCY

SIMULATED = {"simulate": {"samples": 4}}
CYCLES = np.arange(1, 41)
RATE = 0.7


def curve(middle, seed=0, noise=0.002):
    drift = 0.5 + 4e-4 * CYCLES + np.random.default_rng(seed).normal(0, noise, len(CYCLES))
    return drift + 2 / (1 + np.exp(RATE * (middle - CYCLES)))


@pytest.fixture
def saved(tmp_path):
    """Data settings for a long table of (well, middle, other columns)."""

    def save(*wells):
        tables = [
            pd.DataFrame({"well": well, "cycle": CYCLES, **facts}).assign(
                rn=curve(shape, seed) if np.isscalar(shape) else shape
            )
            for seed, (well, shape, facts) in enumerate(wells)
        ]
        pd.concat(tables).to_csv(tmp_path / "run.csv", index=False)
        return {"path": str(tmp_path / "run.csv")}

    return save


def test_the_simulated_truth_is_recovered(analyse):
    given = {"reference": EFFICIENCY}  # The gene's comes from its standards.
    tables = analyse(SIMULATED, references="reference", calibrator="control", efficiency=given)
    wells, (standard,) = tables["wells"], tables["standard_curves"].to_dict("records")
    assert wells["amplified"].equals(wells["true_quantity"] > 0)
    assert wells["cq"].notna().equals(wells["amplified"])
    assert (wells["cq"] - wells["true_cq"]).abs().max() < 0.2
    known = wells.dropna(subset="known_quantity")
    line = linregress(np.log10(known["known_quantity"]), known["cq"])
    assert [standard[name] for name in ("slope", "slope_error", "r2")] == pytest.approx(
        [line.slope, line.stderr, line.rvalue**2]
    )
    assert standard["efficiency"] == pytest.approx(EFFICIENCY, abs=0.02)
    unknown = wells.query("role == 'unknown'")
    genes = unknown.query("target == 'gene'")
    assert (
        genes["true_quantity"].between(genes["quantity_low"], genes["quantity_high"]).mean() > 0.8
    )
    copies = np.log(unknown.pivot_table("true_quantity", "sample", "target"))
    ratio = np.exp(copies["gene"] - copies["reference"])
    found = tables["expression"].set_index("sample")
    truth = (ratio / ratio["control"])[found.index]
    assert found["fold_change"].to_numpy() == pytest.approx(truth, rel=0.1)
    assert truth.between(found["fold_low"], found["fold_high"]).all()
    assert set(found["efficiency_from"]) == {"standard curve"}


@pytest.mark.parametrize("model", ["logistic4", "logistic5", "double_sigmoid"])
def test_each_method_gives_the_logistics_own_cq(analyse, saved, model):
    well = analyse(saved(("A1", 25, {})), model=model, threshold=0.2)["wells"].iloc[0]
    exact = 25 - np.array([np.log(9), np.log(2 + np.sqrt(3)), 2]) / RATE
    assert well[["cq_threshold", "cq_sdm", "cq_cy0"]].tolist() == pytest.approx(exact, abs=0.06)


def test_the_intervals_cover_the_truth_and_are_not_idle(analyse, saved):
    noisy = [(f"w{n}", curve(25, n, noise=0.02), {}) for n in range(100)]
    wells = analyse(saved(*noisy), threshold=0.2)["wells"]
    for method, lead in ("threshold", np.log(9)), ("sdm", np.log(2 + np.sqrt(3))), ("cy0", 2):
        low, high = wells[f"cq_{method}_low"], wells[f"cq_{method}_high"]
        assert ((low < 25 - lead / RATE) & (25 - lead / RATE < high)).mean() > 0.85
        assert (high - low).median() < 7 * wells[f"cq_{method}"].std()


def test_a_bad_well_affects_itself_alone(analyse, saved):
    good = [(f"A{n}", 18 + 2 * n, {}) for n in range(1, 5)]
    gaps = np.where(np.isin(CYCLES, [1, 9, 24]), np.nan, curve(20))
    bad = {"gaps": gaps, "constant": CYCLES * 0.0, "empty": CYCLES * np.nan, "late": 40.5, "no": 99}
    before = analyse(saved(*good), threshold=0.2)["wells"]
    after = analyse(saved(*good, *((n, y, {}) for n, y in bad.items())), threshold=0.2)["wells"]
    assert after["cq"][:4].tolist() == pytest.approx(before["cq"].tolist(), abs=1e-3)
    after = after.set_index("well")[4:]
    assert after["reason"].tolist() == [
        *("missing readings: 3", "constant readings", "too few readings", "no plateau"),
        "no rise clear of the drift and noise",
    ]
    assert after["cq"].tolist() == pytest.approx(
        [16.86, np.nan, np.nan, 37.36, np.nan], abs=0.1, nan_ok=True
    )
    assert np.isnan(after.at["late", "cq_cy0"])


def test_no_crossing_is_undetermined(analyse, saved):
    well = analyse(saved(("A1", 20, {})), threshold=5)["wells"].iloc[0]
    assert well["amplified"] and np.isnan(well["cq"]) and "undetermined" in well["reason"]


def test_a_plate_of_drifting_negatives_has_no_cq(analyse, saved):
    wells = analyse(saved(*((f"w{n}", curve(99, n) + n * CYCLES / 1e3, {}) for n in range(30))))
    assert not wells["wells"]["amplified"].any() and wells["wells"]["cq"].isna().all()


def test_cq_does_not_depend_on_the_unit_of_the_readings(analyse, saved):
    plain, scaled = (
        analyse(saved(*((f"A{n}", curve(15 + 4 * n, n) * unit + shift, {}) for n in range(4))))
        for unit, shift in ((1, 0), (3700, -5000))
    )
    assert plain["wells"]["cq"].tolist() == pytest.approx(scaled["wells"]["cq"].tolist(), abs=1e-3)


def test_outliers_controls_and_omitted_wells_are_flagged(analyse, saved):
    liver = {"sample": "liver", "omit": "no"}
    data = saved(
        *((f"A{n}", middle, liver) for n, middle in enumerate([20, 20.1, 22])),
        ("A3", 30, liver | {"omit": "yes"}),
        ("B1", 33, {"sample": "NTC", "omit": "no"}),
    )
    tables = analyse(data)
    reasons = ["", "", "an outlier among its replicates", "omitted"]
    assert tables["wells"]["reason"].tolist() == [*reasons, "a negative control that amplified"]
    cq = tables["wells"]["cq"]
    assert tables["replicates"]["cq"][0] == pytest.approx(cq[:3].mean())
    assert analyse(data, drop_outliers=True)["replicates"]["cq"][0] == pytest.approx(cq[:2].mean())


def test_the_internal_standard_takes_out_what_delays_a_whole_tube(analyse, saved):
    delays = {"A1": -1, "A2": 0, "A3": 1}
    wells = [(w, 20 + d, {"dye": "FAM"}) for w, d in delays.items()] + [("A4", 20, {"dye": "FAM"})]
    wells += [(w, 25 + d, {"dye": "HEX"}) for w, d in delays.items()] + [("A4", 99, {"dye": "HEX"})]
    found = analyse(saved(*wells), internal_standard="hex")["wells"]
    assert found["cq"][:3].tolist() == pytest.approx([found["cq_uncorrected"][1]] * 3, abs=0.05)
    assert np.isnan(found["cq"][3]) and found["reason"][3] == "the internal standard has no Cq"


def test_another_plates_standards_serve_only_at_the_same_threshold(analyse, saved):
    standards = [(f"A{n}", 30 - 3.3 * n, {"plate": "p", "quantity": 10**n}) for n in range(4)]
    data = saved(*standards, ("A1", 30 - 3.3 * 1.5, {"plate": "q"}))
    assert analyse(data)["wells"]["reason"][4] == "no quantity: standards at another threshold"
    assert analyse(data, threshold=0.2)["wells"]["quantity"][4] == pytest.approx(10**1.5, rel=0.05)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"references": "referance", "calibrator": "control"}, "did you mean 'reference'"),
        ({"references": "reference"}, "needs both"),
        ({"internal_standard": "Cy5"}, "unknown internal standard"),
        ({"threshold": {"gen": 0.1}}, "did you mean 'gene'"),
        ({"baseline": [50, 60]}, "holds no cycle"),
        ({"efficiency": 95}, "0.95 is 95%"),
        ({"efficiency": {"gen": 0.9}}, "did you mean 'gene'"),
    ],
)
def test_settings_that_do_not_suit_the_plate(analyse, settings, cause):
    with pytest.raises(InputError, match=cause):
        analyse(SIMULATED, **settings)


@pytest.mark.parametrize(("cycle", "factor"), [(1, 3), (8, 4), (19, 2), (22, 0.3), (40, 0)])
def test_a_spike_is_left_out_and_named(analyse, saved, cycle, factor):
    spiked = curve(22) * np.where(cycle == CYCLES, factor, 1)
    wells = analyse(saved(("clean", curve(22), {}), ("spiked", spiked, {})))["wells"]
    assert wells["reason"].tolist() == ["", "spikes left out: 1"]
    assert wells["cq"][1] == pytest.approx(wells["cq"][0], abs=0.05)


def test_a_bright_well_a_step_and_an_early_riser_spoil_no_other(analyse, saved):
    odd = {"bright": 20 * curve(22), "step": curve(99) + (CYCLES > 20), "early": curve(2.5)}
    normal = [(f"A{n}", 22, {}) for n in range(6)]
    wells = analyse(saved(*normal, *((name, y, {}) for name, y in odd.items())))["wells"]
    assert wells["cq"][:6].tolist() == pytest.approx([18.86] * 6, abs=0.4)
    reasons = ["", "a step, not a rise", "rises before any baseline: dilute it"]
    assert wells["reason"][6:].tolist() == reasons


def test_a_wells_brightness_does_not_move_its_cq(analyse, saved):
    gains, middles = np.tile([0.8, 1, 1.25], 3), np.repeat([18, 22, 26], 3)
    wells = [(f"A{n}", gains[n] * curve(middles[n], n), {}) for n in range(9)]
    found = analyse(saved(*wells))["wells"]
    spread, mean = (found.groupby(middles)[["cq", "cq_threshold"]].agg(f) for f in ("std", "mean"))
    assert spread["cq"].max() < 0.05 and spread["cq_threshold"].min() > 0.3
    assert mean["cq"].tolist() == pytest.approx(mean["cq_threshold"].tolist(), abs=0.02)


def test_a_reaction_that_runs_out_early_stays_near_its_threshold_cq(analyse, saved):
    # The same exponential phase as the others', up to a third of their plateau.
    starved = curve(22 - 1.6) / 3
    wells = analyse(saved(*((f"A{n}", 22, {}) for n in range(8)), ("B1", starved, {})))["wells"]
    assert (wells["cq"] - wells["cq_threshold"]).iloc[-1] == pytest.approx(-0.5)
    assert abs(wells["cq"].iloc[-1] - wells["cq"][:8].mean()) < 0.5


def test_the_instruments_results_stand_beside_ours(analyse, saved):
    theirs = [(20, 21, "Amp"), (24, 25, "Amp"), (26, 27, "Amp"), (28, 33, "Amp")]
    theirs += [(99, 30, "Amp"), (22, "", "No Amp"), (99, "", "Inconclusive")]
    wells = [
        (f"A{n}", own, {"Cq": cq, "Amp Status": call}) for n, (own, cq, call) in enumerate(theirs)
    ]
    tables = analyse(saved(*wells))
    assert tables["wells"]["disagreement"].tolist() == ["", "", "", "Cq", "call", "call", ""]
    assert tables["wells"]["cq_difference"][:4].tolist() == pytest.approx([0, 0, 0, -4], abs=0.1)
    assert (tables["metrics"].same_calls, tables["metrics"].instrument_calls) == (4, 6)


def test_plateaus_that_follow_the_standards_quantity_do_not_tilt_their_curve(analyse, saved):
    standards = [
        (
            f"A{n + 1}",
            (1.5 - 0.2 * (n // 2)) * curve(18 + 3 * (n // 2), n),
            {"quantity": 8.0 ** -(n // 2)},
        )
        for n in range(8)
    ]
    unknowns = [(f"B{n + 1}", curve(14 + 2 * n, n), {}) for n in range(10)]
    data = saved(*standards, *unknowns)
    own, plain = (
        analyse(data, cq=cq)["standard_curves"]["slope"] for cq in ("normalised", "threshold")
    )
    assert own.tolist() == pytest.approx(plain.tolist(), abs=1e-6)
