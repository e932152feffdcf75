"""A fitted booster with the preprocessing that goes with it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swarm.arrays import Floats, Params
from swarm.data.features import Encoder
from swarm.data.prediction import TablePredictor
from swarm.data.target import Target
from swarm.errors import InputError, one_line
from swarm.formats import write_json
from swarm.tasks.boosting.boosters import LIBRARIES, Library


@dataclass(frozen=True)
class BoostedModel(TablePredictor):
    """`booster` is the library's own object."""

    library: Library
    booster: Any
    params: Params
    encoder: Encoder
    target: Target
    decimal: str | None = None

    def predict_encoded(self, features: Floats) -> Floats:
        return self.library.predict(self.booster, features)

    def save(self, folder: Path) -> None:
        about = {
            "task": "boosting",
            "library": self.library.name,
            "library_version": self.library.module.__version__,
            "params": self.params,
            "encoder": self.encoder,
            "decimal": self.decimal,
            "target": vars(self.target),
        }
        write_json(folder / "model.json", about, "model")
        self.booster.save_model(folder / self.library.model_file)

    @classmethod
    def load(cls, folder: Path, stored: Mapping[str, Any]) -> "BoostedModel":
        encoder, target = Encoder.from_json(stored["encoder"]), Target(**stored["target"])
        library = LIBRARIES[stored["library"]](
            len(target.classes or ()), encoder.categorical, threads=os.cpu_count() or 1
        )
        path = folder / library.model_file
        try:
            booster = library.load(path)
        except Exception as error:
            raise InputError(f"cannot load {path} ({one_line(error)[:120]})") from error
        return cls(library, booster, stored["params"], encoder, target, stored["decimal"])
