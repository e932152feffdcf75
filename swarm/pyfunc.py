"""A table model's folder as an MLflow model, with no pickle."""

from pathlib import Path
from platform import python_version
from typing import Any

import pandas as pd
import yaml

from swarm.formats import write_whole
from swarm.tasks import TableModel, load_model


def describe(folder: Path) -> None:
    """Write the file by which `mlflow.pyfunc.load_model` knows to call this module."""
    flavours = {"python_function": {"loader_module": __name__, "python_version": python_version()}}
    write_whole(folder / "MLmodel", yaml.safe_dump({"flavors": flavours}))


class _Served:
    def __init__(self, model: TableModel) -> None:
        self._model = model

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        return self._model.predict(pd.DataFrame(model_input))


def _load_pyfunc(path: str) -> _Served:
    model: Any = load_model(path)
    return _Served(model)
