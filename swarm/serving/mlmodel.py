"""The files that make a model's folder an MLflow model: its signature and its requirements.

They are written without MLflow, which takes seconds to load and would infer them from data.
"""

import json
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np
import pandas as pd
import yaml
from packaging.requirements import Requirement
from packaging.version import Version

import swarm
from swarm.data import cells
from swarm.data.features import Feature
from swarm.data.prediction import TablePredictor
from swarm.formats import read_json, write_whole
from swarm.tasks import ImageModel, Model, task_named
from swarm.tracking import without_password

IMAGE, MASK = "image", "mask"
_DISTRIBUTION = "swarmtune"
_TYPES = {"f": "double", "i": "long"}  # MLflow's names for NumPy's kinds. Any other is text.
Column = dict[str, Any]


def write_mlmodel(folder: Path, model: Model) -> None:
    """Write `MLmodel` and the environment files beside the `model` that is saved in `folder`."""
    stored = read_json(folder / "model.json", "model")
    further = task_named(stored["task"]).model_requirements(stored)
    python, requirements = python_version(), list(_requirements(further))
    # The loader is the package itself, whose name stays when its modules move.
    flavour = {"loader_module": "swarm", "python_version": python}
    environments = {"conda": "conda.yaml", "virtualenv": "python_env.yaml"}
    files = {
        "MLmodel": {"flavors": {"python_function": flavour | {"env": environments}}}
        | _interface(model),
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt"],
        },
        "conda.yaml": {
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": requirements}],
        },
    }
    for name, content in files.items():
        write_whole(folder / name, yaml.safe_dump(content, allow_unicode=True))
    write_whole(folder / "requirements.txt", "".join(f"{line}\n" for line in requirements))


def _interface(model: Any) -> dict[str, Any]:
    """The signature, and for a table what each column holds."""
    if isinstance(model, ImageModel):
        return {"signature": _signature([_column(IMAGE, "binary")], [_column(MASK, "binary")])}
    if isinstance(model, TablePredictor):
        kinds, labels = {}, model.target.classes or ()
        predicted = _TYPES.get(model.target.decode(np.zeros(1)).dtype.kind, "string")
        outputs = [_column("prediction", predicted)]
        outputs += [_column(f"probability_{label}", "double") for label in labels]
    elif clock := getattr(model, "clock", None):
        kinds = dict.fromkeys(clock.columns, "time")
        outputs = [_column("prediction", "double"), _column("time", "any")]
    else:
        return {}  # The model of a user's own task, whose columns only that task knows.
    kinds |= {name: _kind(own) for own in model.encoder.features for name in own.columns}
    # MLflow refuses integers for a double, and gaps or a pandas category for the other types. The
    # model reads every cell itself, so only codes need a type: 007 must not arrive as 7.
    inputs = [_column(name, "string" if kind == "code" else "any") for name, kind in kinds.items()]
    option = {"name": "allow_empty", "type": "boolean", "default": False, "shape": None}
    signature = _signature(inputs, outputs) | {"params": json.dumps([option])}
    return {"signature": signature, "metadata": {"columns": kinds}}


def _signature(inputs: list[Column], outputs: list[Column]) -> dict[str, str]:
    return {"inputs": json.dumps(inputs), "outputs": json.dumps(outputs)}


def _column(name: str, kind: str) -> Column:
    return {"type": kind, "name": name, "required": True}


def _kind(feature: Feature) -> str:
    if feature.date or feature.categories is None:
        return "date" if feature.date else "number"
    labels = pd.Series(feature.categories, dtype="str")
    numerals = labels[cells.as_numbers(labels).notna()]
    return "category" if cells.are_plain_numbers(numerals) else "code"


def _requirements(further: Iterable[str]) -> Iterator[str]:
    """Yield swarmtune, and the installed version of all that it and the model require."""
    own = metadata.distribution(_DISTRIBUTION)
    yield _own_requirement(json.loads(own.read_text("direct_url.json") or "{}"))
    declared = [Requirement(line) for line in own.requires or ()]
    needed = {r.name for r in declared if not r.marker or r.marker.evaluate({"extra": ""})}
    for name in sorted({*needed, *further}):
        # A local version, such as torch's +cpu, is not on PyPI.
        for installed in metadata.distributions(name=name):
            yield f"{name}=={Version(installed.version).public}"
            break


def _own_requirement(origin: dict[str, Any]) -> str:
    """swarmtune from where pip got it, as `pip freeze` would name it."""
    if not origin:
        return f"{_DISTRIBUTION}=={swarm.__version__}"
    url = origin["url"] if origin["url"].startswith("ssh:") else without_password(origin["url"])
    if commit := origin.get("vcs_info"):
        url = f"{commit['vcs']}+{url}@{commit['commit_id']}"
    return f"{_DISTRIBUTION} @ {url}"
