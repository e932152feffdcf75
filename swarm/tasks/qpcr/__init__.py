"""PCR analysis: from an instrument's file to fitted curves, Cq values and quantities."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from swarm.curves.objective import MEASURES
from swarm.data.settings import listed
from swarm.errors import require
from swarm.fingerprint import fingerprint
from swarm.search.summary import Summary
from swarm.tasks import Case, Folders, Task
from swarm.tasks.qpcr import agreement, calling, cq, quantities, readers, simulation, wells
from swarm.tasks.qpcr.findings import PlateFindings, QpcrMetrics, QpcrResult
from swarm.tasks.qpcr.fitting import ALONE, LONG_RUN, PlateFitter, model_for
from swarm.tasks.qpcr.plate import INCONCLUSIVE, Plates
from swarm.tasks.qpcr.settings import PlateSettings, QpcrSettings
from swarm.tasks.qpcr.spikes import without_spikes
from swarm.validation import validated
from swarm.workers import Workers


class Qpcr(Task):
    """`task=qpcr`: one batch of searches, which fits every curve of the plates."""

    usual_budget = 1000
    usual_repeats = 1
    usual_baselines = ()
    own_baselines = tuple(ALONE)

    def __init__(self, settings: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        self.settings = validated(QpcrSettings, settings, "task")
        self.data = validated(PlateSettings, data, "data")

    @property
    def subject(self) -> str:
        return self.data.title

    def source_key(self) -> str:
        return readers.source_key(self.data)

    def prepare(self, folders: Folders) -> PlateFindings:
        notes: list[str] = []
        if simulated := self.data.simulate:
            plates = simulation.simulate_plate(simulated.samples, simulated.seed)
        else:
            plates, notes = readers.read_plates(self.data)
        clean = replace(plates, readings=without_spikes(plates.readings))
        # In a long run one reading weighs little, and its fit is plain least squares.
        readings = plates.readings if len(plates.cycles) >= LONG_RUN else clean.readings
        layout = plates.layout.assign(
            spikes=(np.isnan(readings) > np.isnan(plates.readings)).sum(axis=1)
        )
        calls = self._calls(clean).assign(missing=plates.missing)
        plates = Plates(layout, plates.cycles, readings)
        counts = (
            f"{len(layout)} curves of {len(plates.cycles)} readings; plates:"
            f" {layout['plate'].nunique()}; targets: {layout['target'].nunique()};"
            f" amplified: {calls['amplified'].sum()}."
        )
        return PlateFindings(
            notes=[counts, *notes], layout=layout, readings=plates.tables["readings"], calls=calls
        )

    def _calls(self, plates: Plates) -> pd.DataFrame:
        """Settings that do not suit these plates are refused here, before any search."""
        window = self.settings.baseline
        require(
            not window or ((window[0] <= plates.cycles) & (plates.cycles <= window[1])).any(),
            "task.baseline holds no cycle of the run",
        )
        quantities.check_names(plates.layout, self.settings)
        # The double sigmoid has a straight baseline of its own, which a curved one would spoil.
        settles = model_for(self.settings, plates.cycles) != "double_sigmoid"
        calls = calling.call_amplification(plates, self.settings, settles=settles)
        cq.thresholds(plates.layout, calls, self.settings)
        return calls

    def _fitter(self, folders: Folders) -> PlateFitter:
        found = PlateFindings.load(folders.data)
        return PlateFitter(found.plates, found.calls, self.settings)

    def cases(self, folders: Folders) -> list[Case]:
        fitter, cases = self._fitter(folders), []
        for turn, fitness in enumerate(listed(self.settings.fitness)):
            problem = fitter.problem(fitness)
            plan = problem.plan(self.settings.patience, hurried=fitter.is_blank)
            if self.settings.min_gain is not None and plan.stop:
                plan = replace(plan, stop=replace(plan.stop, min_gain=self.settings.min_gain))
            objective, measure = problem.objective, MEASURES[fitness]
            key, about = fingerprint(objective), f"mean scaled {measure}"
            cases.append(Case(measure, objective, plan, key, about, has_baselines=not turn))
        return cases

    def evaluate(
        self,
        folders: Folders,
        searches: Sequence[Summary],
        baselines: Sequence[str],
        workers: Workers,
    ) -> QpcrResult:
        fitter = self._fitter(folders)
        fits, tables = fitter.compare(searches, baselines)
        results = wells.results(fitter, fits)
        table, curves = results["wells"], results["standard_curves"]
        amplified = table[table["amplified"]]
        cq_error = None
        if self.data.simulate:
            table["true_cq"] = simulation.true_cq(table, table["threshold"])
            cq_error = (table["cq_threshold"] - table["true_cq"]).abs().mean()
        metrics = QpcrMetrics(
            best_params=None,
            curves=len(table),
            amplified=len(amplified),
            inconclusive=int((table["call"] == INCONCLUSIVE).sum()),
            **agreement.counts(table),
            with_cq=int(table["cq"].count()),
            median_r2=amplified["r2"].median(),
            standard_curves={
                f"{row.pop('plate')}, {row.pop('target')}": row for row in curves.to_dict("records")
            },
            mean_cq_error=cq_error,
        )
        return QpcrResult(
            metrics=metrics,
            headline=f"{len(amplified)} of {len(table)} curves amplified; see wells.csv",
            exports=list(results),
            model=fitter.model,
            cq=self.settings.method,
            **tables,
            **results,
        )
