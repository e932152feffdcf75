"""A fitted learner with the preprocessing that goes with it: the model that a user takes home."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swarm.arrays import Floats
from swarm.data.features import Encoder
from swarm.data.prediction import TablePredictor
from swarm.data.target import Target
from swarm.errors import InputError, one_line, require
from swarm.formats import write_json
from swarm.models.families import learner_class
from swarm.models.learner import Learner
from swarm.plugins import is_reference


@dataclass(frozen=True)
class LearnerModel(TablePredictor):
    """A model of a table, which reads new tables as it read that one.

    Attributes:
        library: The learner's name, as `task.library` gave it.
        learner: The fitted learner.
        encoder: The features, and how each is read.
        target: What is predicted.
        decimal: The decimal mark of the training files.
    """

    library: str
    learner: Learner
    encoder: Encoder
    target: Target
    decimal: str | None = None

    @property
    def booster(self) -> Any:
        """XGBoost's or LightGBM's own object."""
        return getattr(self.learner, "booster")  # noqa: B009

    def predict_encoded(self, features: Floats) -> Floats:
        return self.learner.predict(features)

    def save(self, folder: Path) -> None:
        """Write model.json, and the learner's own files beside it."""
        about = {
            "task": "boosting",
            "library": self.library,
            "library_version": self.learner.library_version(),
            "params": self.learner.full_params(),
            "positive": self.learner.positive,
            "bins": self.learner.bins,
            "encoder": self.encoder,
            "decimal": self.decimal,
            "target": vars(self.target),
        }
        write_json(folder / "model.json", about, "model")
        self.learner.save(folder)

    @classmethod
    def load(cls, folder: Path, stored: Mapping[str, Any]) -> "LearnerModel":
        """Open a saved model, given the content of its model.json.

        Raises:
            InputError: A file is damaged, or the learner is code that the caller has not named.
        """
        encoder, target = Encoder.from_json(stored["encoder"]), Target(**stored["target"])
        learner = stored_learner_class(stored["library"], stored.get("allowed_learner"))(
            params=stored["params"],
            classes=len(target.classes or ()),
            names=encoder.names,
            categorical=encoder.categorical,
            threads=os.cpu_count() or 1,
            **{name: stored[name] for name in ("positive", "bins") if name in stored},
        )
        try:
            learner.load(folder)
        except Exception as error:
            raise InputError(f"cannot load {folder} ({one_line(error)[:120]})") from error
        return cls(stored["library"], learner, encoder, target, stored["decimal"])


def stored_learner_class(name: str, allowed: str | None) -> type[Learner]:
    """Return the class that a saved model names, without running code on that model's word alone.

    Args:
        name: As stored. A built-in learner's or an installed entry point's is loaded as it is.
        allowed: The user's own `file.py:Class` or `module:Class`, to load in place of a stored one.
    """
    if not is_reference(name):
        return learner_class(name)
    require(
        allowed,
        f"this model needs the code {name!r}, which is run only if you name it:"
        " pass --learner, or learner= in Python",
    )
    kind, wanted = learner_class(str(allowed)), name.rpartition(":")[2]
    require(kind.__name__ == wanted, f"this model was made by {wanted}, not {kind.__name__}")
    return kind
