"""The optional libraries, and the error that says how to install one that is missing."""

import sys
from dataclasses import dataclass
from importlib.util import find_spec

from swarm.errors import InputError


class MissingExtraError(InputError, ImportError):
    """An optional library is not installed. The message names the command that installs it."""


@dataclass(frozen=True)
class Extra:
    """One of the extras in pyproject.toml.

    Attributes:
        library: What a message calls it.
        modules: What it makes importable. Any package that supplies them will do, such as a GPU
            build of XGBoost.
        packages: What pip installs for it.
    """

    library: str
    modules: tuple[str, ...]
    packages: tuple[str, ...]


_XGBOOST_PACKAGE = "xgboost" if sys.platform == "darwin" else "xgboost-cpu"
EXTRAS = {
    "dask": Extra("Dask", ("distributed",), ("distributed",)),
    "download": Extra("pooch and rdata", ("pooch", "rdata"), ("pooch", "rdata")),
    "fuzzy": Extra("scikit-fuzzy", ("skfuzzy",), ("scikit-fuzzy",)),
    "images": Extra("OpenCV", ("cv2",), ("opencv-python-headless",)),
    "pretrained": Extra(
        "Hugging Face's client",
        ("huggingface_hub", "safetensors"),
        ("huggingface-hub", "safetensors"),
    ),
    "torch": Extra("PyTorch", ("torch",), ("torch",)),
    "xgboost": Extra("XGBoost", ("xgboost",), (_XGBOOST_PACKAGE,)),
}


def has_extra(name: str) -> bool:
    """Whether the libraries of an extra are installed. Nothing is imported to find out."""
    # A bare folder of the same name, such as one that an uninstall left behind, has no origin.
    return all((spec := find_spec(module)) and spec.origin for module in EXTRAS[name].modules)


def require_extra(*names: str, needed_by: str) -> None:
    """Check that the libraries of some extras are installed.

    Args:
        names: Keys of `EXTRAS`, such as "torch".
        needed_by: What needs them, as the user would write it, such as "task=cnn".

    Raises:
        MissingExtraError: Some are missing. Its command installs those alone, so that it replaces
            no build that the user chose.
    """
    if missing := [name for name in names if not has_extra(name)]:
        libraries = " and ".join(EXTRAS[name].library for name in missing)
        raise MissingExtraError(f"{needed_by} needs {libraries}: {how_to_install(*missing)}")


def how_to_install(*names: str) -> str:
    """The commands that install some extras, with and without a clone of the project."""
    packages = " ".join(package for name in names for package in EXTRAS[name].packages)
    return (
        f'run pip install ".[{",".join(names)}]" in swarmtune\'s clone, or pip install {packages}'
    )
