"""A saved model behind the interface that `mlflow.pyfunc` and `mlflow models serve` call."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE

from swarm.errors import InputError
from swarm.serving.mlmodel import IMAGE, MASK
from swarm.tasks import ImageModel, load_model


class RefusedInputError(MlflowException, InputError):
    """Input that the model cannot use. MLflow's server hides the cause of any error but its own."""


class ServedModel:
    """The model in `folder`, as MLflow calls it."""

    def __init__(self, folder: str) -> None:
        self._model: Any = load_model(folder)

    def predict(self, model_input: Any, params: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Return what `swarm predict` does for each row.

        Args:
            model_input: A table's rows or, in the column `image`, the bytes of image files.
            params: For a table, `allow_empty`.

        Raises:
            RefusedInputError: The model cannot use the input.
        """
        rows = pd.DataFrame(model_input)
        try:
            if isinstance(self._model, ImageModel):
                return rows[IMAGE].map(self._mask).to_frame(MASK)
            return self._model.predict(rows, **(params or {}))
        except InputError as error:
            raise RefusedInputError(str(error), INVALID_PARAMETER_VALUE) from error

    def _mask(self, image: object) -> bytes:
        if not isinstance(image, bytes):
            raise InputError("an image is the bytes of its file; in JSON, as base64")
        with tempfile.TemporaryDirectory() as folder:
            # Its format is told from its content, so any image's suffix will do.
            (path := Path(folder, "image.png")).write_bytes(image)
            self._model.write_masks(path, masks := Path(folder, "masks"))
            return (masks / path.name).read_bytes()
