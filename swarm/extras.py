"""The optional libraries, and the error that says how to install one that is missing."""

import sys
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec

from packaging.version import Version

from swarm.errors import InputError


class MissingExtraError(InputError, ImportError):
    """An optional library is missing or too old. The message names the command that mends it."""


@dataclass(frozen=True)
class Extra:
    """One of the extras in pyproject.toml.

    Attributes:
        library: What a message calls it.
        modules: What it makes importable.
        packages: What pip installs for it.
        builds: Other packages that will do as well. They hold the same files, so that installing
            one overwrites another, and swarmtune itself must require none of them.
        oldest: The first release that will do. pip enforces it only if the extra is named.
    """

    library: str
    modules: tuple[str, ...]
    packages: tuple[str, ...]
    builds: tuple[str, ...] = ()
    oldest: str = "0"


EXTRAS = {
    "cmaes": Extra("cmaes", ("cmaes",), ("cmaes",)),
    "dask": Extra("Dask", ("distributed",), ("distributed",)),
    "download": Extra("pooch and rdata", ("pooch", "rdata"), ("pooch", "rdata")),
    "fuzzy": Extra("scikit-fuzzy", ("skfuzzy",), ("scikit-fuzzy",)),
    "images": Extra(
        "OpenCV",
        ("cv2",),
        ("opencv-python-headless",),
        builds=("opencv-python", "opencv-contrib-python", "opencv-contrib-python-headless"),
        oldest="4.10.0.84",  # The first that loads beside NumPy 2.
    ),
    "optuna": Extra("Optuna", ("optuna",), ("optuna",), oldest="5"),
    "pretrained": Extra(
        "Hugging Face's client",
        ("huggingface_hub", "safetensors"),
        ("huggingface-hub", "safetensors"),
    ),
    "torch": Extra("PyTorch", ("torch",), ("torch",)),
    "xgboost": Extra(
        "XGBoost",
        ("xgboost",),
        ("xgboost" if sys.platform == "darwin" else "xgboost-cpu",),
        builds=("xgboost", "xgboost-cpu", "xgboost-cu12", "xgboost-cu13"),
        oldest="3.2",
    ),
}


def has_extra(name: str) -> bool:
    """Whether an extra's libraries are installed and recent enough. None of them is imported."""
    return not what_is_lacking(name)


def require_extra(*names: str, needed_by: str) -> None:
    """Check that the libraries of some extras are installed and recent enough.

    Args:
        names: Keys of `EXTRAS`, such as "torch".
        needed_by: What needs them, as the user would write it, such as "task=cnn".

    Raises:
        MissingExtraError: They are not.
    """
    if lacking := what_is_lacking(*names):
        raise MissingExtraError(f"{needed_by} needs {lacking}")


def what_is_lacking(*names: str) -> str | None:
    """The libraries of these extras that are lacking, and the command to run; None if none is.

    The command touches only what is lacking, so it never replaces a build that the user chose.
    """
    if missing := [name for name in names if not _is_importable(EXTRAS[name])]:
        libraries = " and ".join(EXTRAS[name].library for name in missing)
        packages = " ".join(package for name in missing for package in EXTRAS[name].packages)
        return (
            f'{libraries}: run pip install ".[{",".join(missing)}]" in swarmtune\'s clone,'
            f" or pip install {packages}"
        )
    for name in names:
        extra = EXTRAS[name]
        for package, version in installed_packages(name).items():
            if Version(version) < Version(extra.oldest):
                return (
                    f"{extra.library} {extra.oldest} or later, not {version}:"
                    f" run pip install --upgrade {package}"
                )
    return None


def installed_packages(*names: str) -> dict[str, str]:
    """The version of each package that supplies one of these extras here, by its name."""
    wanted = [own for name in names for own in (*EXTRAS[name].packages, *EXTRAS[name].builds)]
    return {own: found.version for own in wanted for found in metadata.distributions(name=own)}


def _is_importable(extra: Extra) -> bool:
    # A bare folder of the same name, such as one that an uninstall left behind, has no origin.
    return all((spec := find_spec(module)) and spec.origin for module in extra.modules)
