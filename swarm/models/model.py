"""Fitted learners with the preprocessing that goes with them: the model that a user takes home."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from swarm.arrays import Floats
from swarm.data.dataset import Training
from swarm.data.features import Encoder
from swarm.data.prediction import TablePredictor
from swarm.data.target import Target
from swarm.errors import InputError, one_line, require
from swarm.formats import write_json
from swarm.models.decisions import DecisionRule, tempered
from swarm.models.families import learner_class
from swarm.models.learner import Learner
from swarm.models.recall import RowMemory
from swarm.plugins import is_reference

_PARTS = "parts"
_MEMORY_FILE = "recall.npz"


class ModelPart(NamedTuple):
    """A fitted learner, the name of its family, and its share of a model's prediction."""

    library: str
    learner: Learner
    weight: float = 1.0

    def description(self) -> dict[str, Any]:
        """Return what model.json holds of this part."""
        learner = self.learner
        return {
            "library": self.library,
            "library_version": learner.library_version(),
            "params": learner.full_params(),
            "positive": learner.positive,
            "bins": learner.bins,
        }


@dataclass(frozen=True)
class LearnerModel(TablePredictor):
    """A model of a table, which reads new tables as it read that one.

    Attributes:
        parts: The learners whose weighted sum it predicts. A tuned booster has one.
        encoder: The features, and how each is read.
        target: What is predicted.
        decimal: The decimal mark of the training files.
        offset: What is added to a predicted number.
        memory: The training rows to recall, if any are.
        temperature: What calibrates the probabilities. Thresholds are in the `target`.
    """

    parts: Sequence[ModelPart]
    encoder: Encoder
    target: Target
    decimal: str | None = None
    offset: float = 0.0
    memory: RowMemory | None = None
    temperature: float = 1.0

    @property
    def booster(self) -> Any:
        """XGBoost's or LightGBM's own object, if the model is one booster."""
        require(len(self.parts) == 1, "this model is a blend; its learners are in .parts")
        return getattr(self.parts[0].learner, "booster")  # noqa: B009

    def predict_encoded(self, features: Floats) -> Floats:
        shares = (part.weight * part.learner.predict(features) for part in self.parts)
        predicted = sum(shares, start=next(shares)) + self.offset
        if self.memory:
            predicted = self.memory.adjusted(features, predicted)
        return tempered(predicted, self.temperature)

    def with_rule(self, rule: DecisionRule) -> "LearnerModel":
        """Return the model with this calibration and these thresholds."""
        target = replace(self.target, class_weights=rule.class_weights)
        return replace(self, target=target, temperature=rule.temperature)

    def save(self, folder: Path) -> None:
        """Write model.json. One learner's files lie beside it; a blend has a folder for each."""
        shutil.rmtree(folder / _PARTS, ignore_errors=True)
        (folder / _MEMORY_FILE).unlink(missing_ok=True)
        if len(self.parts) == 1 and self.parts[0].weight == 1:
            about, places = {"task": "boosting", **self.parts[0].description()}, [folder]
        else:
            described = [{"weight": part.weight, **part.description()} for part in self.parts]
            about = {"task": "table", _PARTS: described, "offset": self.offset}
            places = _places(folder, len(described))
        about |= {"encoder": self.encoder, "decimal": self.decimal, "target": vars(self.target)}
        about |= {"temperature": self.temperature, "recalls": bool(self.memory)}
        write_json(folder / "model.json", about, "model")
        if self.memory:
            self.memory.save(folder / _MEMORY_FILE)
        for part, place in zip(self.parts, places, strict=True):
            place.mkdir(parents=True, exist_ok=True)
            part.learner.save(place)

    @classmethod
    def load(cls, folder: Path, stored: Mapping[str, Any]) -> "LearnerModel":
        """Open a saved model, given the content of its model.json.

        Raises:
            InputError: A file is damaged, or a learner is code that the caller has not named.
        """
        encoder, target = Encoder.from_json(stored["encoder"]), Target(**stored["target"])
        described = stored.get(_PARTS, [stored])
        places = _places(folder, len(described)) if _PARTS in stored else [folder]
        parts = []
        for about, place in zip(described, places, strict=True):
            learner = stored_learner_class(about["library"], stored.get("allowed_learner"))(
                params=about["params"],
                classes=len(target.classes or ()),
                names=encoder.names,
                categorical=encoder.categorical,
                # The libraries of a blend each keep idle threads spinning, which slows the next.
                threads=1 if _PARTS in stored else os.cpu_count() or 1,
                **{name: about[name] for name in ("positive", "bins") if name in about},
            )
            try:
                learner.load(place)
            except Exception as error:
                raise InputError(f"cannot load {place} ({one_line(error)[:120]})") from error
            parts.append(ModelPart(about["library"], learner, about.get("weight", 1.0)))
        fitted = {name: stored[name] for name in ("offset", "temperature") if name in stored}
        memory = RowMemory.load(folder / _MEMORY_FILE) if stored.get("recalls") else None
        return cls(parts, encoder, target, stored["decimal"], memory=memory, **fitted)


def _places(folder: Path, count: int) -> list[Path]:
    return [folder / _PARTS / str(number) for number in range(count)]


class ModelRecipe(Protocol):
    """A model's settings, once they are chosen."""

    def fit(self, training: Training) -> LearnerModel:
        """Fit the model on these rows."""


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
