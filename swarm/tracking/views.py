"""Saved views: pages of MLflow's UI with their runs, columns and charts already chosen.

A view is the JSON that the UI's own Share button stores in a tag of the experiment.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from swarm.tracking.store import Store

_TAG_PREFIX = "mlflow.sharedViewState."
Chart = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class View:
    """A page of an experiment's runs.

    Attributes:
        tags: What the runs' tags must be. Neither names nor values may hold quotes.
        columns: Those of the table, as the function `columns` names them.
        charts: Those that lead the page of charts.
        order_by_tag: A tag that sorts the runs, which otherwise come latest first.
    """

    tags: Mapping[str, str]
    columns: Sequence[str]
    charts: Sequence[Chart] = ()
    order_by_tag: str | None = None

    def save(self, store: Store, key: str) -> str:
        """Store the view under `key`, and return its link from the server's own address."""
        tag, state = _TAG_PREFIX + key, json.dumps(self._state(), separators=(",", ":"))
        if store.experiment_tags.get(tag) != state:
            store.client.set_experiment_tag(store.experiment_id, tag, state)
            store.experiment_tags[tag] = state
        page = f"#/experiments/{store.experiment_id}/runs?workflowType=machine_learning"
        return f"{page}&viewStateShareKey={key}"

    def _state(self) -> dict[str, Any]:
        state: dict[str, Any] = {
            "searchFilter": " and ".join(f"tags.`{k}` = '{v}'" for k, v in self.tags.items()),
            "selectedColumns": self.columns,
            "columnOrder": self.columns,
            "runsHiddenMode": "SHOW_ALL",
        }
        if self.order_by_tag:
            state |= {"orderByKey": f"tags.`{self.order_by_tag}`", "orderByAsc": True}
        return state | (self._charts_state() if self.charts else {})

    def _charts_state(self) -> dict[str, Any]:
        """The UI adds a chart for every other metric. Those go in a section that is closed."""
        sections = [
            {"uuid": "own", "name": "Search", "display": True, "columns": 1, "cardHeight": 400},
            {"uuid": "rest", "name": "Model metrics", "display": False},
        ]
        charts = [
            {"uuid": f"chart{place}", "metricSectionId": "own", **chart}
            for place, chart in enumerate(self.charts)
        ]
        return {
            "compareRunCharts": charts,
            "compareRunSections": sections,
            "isAccordionReordered": True,
        }


def has_view(store: Store, key: str) -> bool:
    """Whether a view was saved under `key`."""
    return _TAG_PREFIX + key in store.experiment_tags


def columns(kind: str, names: Iterable[str]) -> list[str]:
    """Return the columns of these "params", "metrics" or "tags"."""
    return [f"{kind}.`{name}`" for name in names]


def at_charts(link: str) -> str:
    """Return a view's link such that it opens at the charts, and not at the table."""
    return f"{link}&compareRunsMode=CHART"


def line_chart(metric: str, *, is_log: bool = False) -> Chart:
    """A metric against its steps, with a line for each run."""
    axes = {"xAxisKey": "step", "yAxisKey": "metric", "scaleType": "log" if is_log else "linear"}
    return {"type": "LINE", "metricKey": metric, "lineSmoothness": 0, **axes}


def parallel_chart(params: Sequence[str], metrics: Sequence[str]) -> Chart:
    """Parallel coordinates of the runs that have all of these, coloured by the last metric."""
    return {"type": "PARALLEL", "selectedParams": params, "selectedMetrics": metrics}


def scatter_chart(x: str, y: str) -> Chart:
    """One metric against another, with a point for each run."""
    xaxis, yaxis = ({"key": key, "type": "METRIC"} for key in (x, y))
    return {"type": "SCATTER", "xaxis": xaxis, "yaxis": yaxis}
