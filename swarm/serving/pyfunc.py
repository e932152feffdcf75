"""A table model's folder as an MLflow model, with no pickle."""

from pathlib import Path
from platform import python_version
from typing import Any

import pandas as pd
import yaml

from swarm.formats import write_whole
from swarm.tasks import load_model


def write_mlmodel(folder: Path) -> None:
    """Write the `MLmodel` file, by which `mlflow.pyfunc.load_model` opens the model in `folder`."""
    # The loader is the package itself, whose name stays when its modules move.
    flavours = {"python_function": {"loader_module": "swarm", "python_version": python_version()}}
    write_whole(folder / "MLmodel", yaml.safe_dump({"flavors": flavours}))


class ServedModel:
    """The table model in `folder`, behind the interface that `mlflow.pyfunc` calls."""

    def __init__(self, folder: str) -> None:
        self._model: Any = load_model(folder)

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """Return the predictions for a table's rows. MLflow's `params` are not used."""
        return self._model.predict(pd.DataFrame(model_input))
