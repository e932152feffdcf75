"""PCR calls and Cq values against the instruments' own, and on simulated drift.

python -m benchmarks.qpcr, with SWARM_DATA holding the files that reports/qpcr_instruments lists.
"""

import itertools
import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pandas as pd

import swarm
from swarm.search.summary import summarise
from swarm.tasks import Folders
from swarm.tasks.qpcr import Qpcr, agreement, calling, simulation
from swarm.tasks.qpcr.plate import AMPLIFIED, INCONCLUSIVE, NOT_AMPLIFIED
from swarm.tasks.qpcr.settings import QpcrSettings

OUT = Path(__file__).parents[1] / "reports/qpcr_instruments"
# Each file, and any other that holds the instrument's Cq for it.
FILES = {
    "qpcr_instruments/quantstudio_drift.xls": None,
    "qpcr_instruments/quantstudio_4plex.xlsx": None,
    "qpcr_instruments/quantstudio_melt.xlsx": None,
    "qpcr_instruments/quantstudio_old.xlsx": None,
    "qpcr_instruments/quantstudio_sections.txt": None,
    "qpcr_instruments/diomni.xlsx": None,
    "qpcr_instruments/lightcycler480.txt.gz": "qpcr_instruments/lightcycler480_cq.txt.gz",
    "qpcr_instruments/cfx_two_dyes.rdml": None,
    "qpcr_instruments/three_instruments.rdml": "qpcr_instruments/three_instruments_cq.tsv",
    "qpcr_exports/cfx_amplification.csv": "qpcr_exports/cfx_cq.csv",
    "qpcr_exports/stepone_std.rdml": None,
    "qpcr_exports/quantstudio.xlsx": None,
    "qpcr_instruments/lightcycler96.rdml": None,
}
WIDEST_REPLICATES = 1.0  # Wells of one name whose instrument's Cq spread more hold other things.
SEEDS = range(100, 105)


def wells_of(path: Path, samples: Path | None) -> pd.DataFrame:
    """The table of wells, as `swarm run task=qpcr` makes it."""
    task = Qpcr({}, {"path": str(path), "samples": samples and str(samples)})
    with tempfile.TemporaryDirectory() as scratch:
        folders = Folders(Path(scratch))
        task.prepare(folders).save(folders.data)
        (case,) = task.cases(folders)
        plan = replace(case.plan, budget=task.usual_budget, seed=0)
        results = swarm.execute(case.objective, plan, progress=False)
        return task.evaluate(folders, [summarise(results, {})], [], None).wells


def compared(wells: pd.DataFrame) -> dict[str, object]:
    """One file's agreement in calls, and the median spread of Cq among its replicates."""
    stated = wells["instrument_call"].isin([AMPLIFIED, NOT_AMPLIFIED]).any()
    both = wells.dropna(subset=["cq", "instrument_cq"])
    groups = both.groupby(["plate", "target", "sample", "known_quantity"], dropna=False)
    spreads = groups[["instrument_cq", "cq", "cq_threshold"]].std()
    spreads = spreads[spreads["instrument_cq"] < WIDEST_REPLICATES]
    return {
        "curves": len(wells),
        "instrument_gives": "calls" if stated else "Cq only",
        **agreement.counts(wells),
        "inconclusive": (agreement.definite_calls(wells)[wells["call"] == INCONCLUSIVE]).count(),
        "median_cq_difference": wells["cq_difference"].abs().median(),
        "replicate_groups": len(spreads),
        **spreads.median().add_prefix("spread_"),
        "spread_ratio": spreads["cq"].median() / spreads["instrument_cq"].median(),
    }


def simulated(drift: str, noise: str, height: float) -> dict[str, object]:
    """The shares of wrong calls on plates of 384 wells, half of which rise."""
    tables = []
    for seed in SEEDS:
        plates, rises = simulation.drifting_curves(384, drift, noise, seed, height)
        calls = calling.call_amplification(plates, QpcrSettings(), settles=True)
        tables.append(calls.assign(rises=rises))
    calls = pd.concat(tables)
    amplified = calls.groupby("rises")["amplified"].mean()
    return {
        "drift": drift,
        "noise": noise,
        "height": height,
        "false_positives": amplified[False],
        "found": amplified[True],
        "found_or_inconclusive": (calls["call"] != NOT_AMPLIFIED)[calls["rises"]].mean(),
    }


def save(name: str, table: pd.DataFrame) -> None:
    table.round(4).to_csv(OUT / f"{name}.csv", index=False)
    print(table.round(3).to_string(index=False), end="\n\n", flush=True)


def main() -> None:
    data = Path(os.environ["SWARM_DATA"])
    wells = {
        Path(name).name: wells_of(data / name, samples and data / samples)
        for name, samples in FILES.items()
    }
    everything = pd.concat(wells, names=["file"]).reset_index("file")
    columns = ["file", "well", "target", "instrument_call", "call", "probability", "reason"]
    save("files", pd.DataFrame({"file": name, **compared(own)} for name, own in wells.items()))
    save("disagreements", everything.loc[everything["disagreement"] == "call", columns])
    kinds = itertools.product(get_args(simulation.Drift), get_args(simulation.Noise), (10, 15))
    save("simulated", pd.DataFrame(itertools.starmap(simulated, kinds)))


if __name__ == "__main__":
    main()
