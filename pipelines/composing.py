"""Composing settings with Hydra, from the packaged conf/ or from a project's own."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import hydra
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError

from swarm.errors import InputError, unknown

from . import plugin_configs
from .choices import CONF, GROUPS
from .overrides import escaped, for_hydra, with_names_decoded, with_own_data

PROJECT = Path("conf/swarm.yaml")
plugin_configs.register()


class Request(NamedTuple):
    """A request for settings: a primary config file, and overrides in Hydra's grammar."""

    primary: Path
    overrides: Sequence[str] = ()

    @classmethod
    def typed(cls, words: Sequence[str], *, multirun: bool = False) -> "Request":
        """The request that these command-line words make.

        In a project of `swarm init` they vary its study, unless they name another.
        """
        overrides = for_hydra(words, multirun=multirun)
        is_another = any(word.startswith(("task=", "experiment=", "data=")) for word in words)
        if PROJECT.is_file() and not is_another:
            return cls(PROJECT.resolve(), overrides)
        return cls(CONF / "config.yaml", with_own_data(overrides))

    @property
    def groups_alone(self) -> "Request":
        """The same choice of config groups, with each setting at its default."""
        named = [o for o in self.overrides if o.partition("=")[0] in GROUPS and "," not in o]
        return self._replace(overrides=named)

    def settings(self) -> dict[str, Any]:
        """The composed settings as plain values. Raises `InputError` if they do not compose."""
        with self.explaining():
            return resolved(self._composed())

    def choices(self) -> dict[str, str]:
        """The option that each config group ends up with."""
        with self.explaining():
            chosen = self._composed(return_hydra_config=True).hydra.runtime.choices
        return {group: chosen[group] for group in GROUPS if chosen.get(group)}

    def _composed(self, *, return_hydra_config: bool = False) -> DictConfig:
        with hydra.initialize_config_dir(str(self.primary.parent), version_base="1.3"):
            return hydra.compose(self.primary.stem, list(self.overrides), return_hydra_config)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn Hydra's errors, which run to several lines, into an `InputError` of one."""
        try:
            yield
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            if isinstance(error, MissingConfigException) and error.options:
                group, _, name = str(error.missing_cfg_file).rpartition("/")
                raise unknown(group, name, error.options) from error
            if isinstance(cause := error.__cause__, ConfigAttributeError | ConfigKeyError):
                raise self._unknown_setting(str(cause.full_key)) from error
            raise InputError(str(error).strip().splitlines()[0]) from error

    def _unknown_setting(self, key: str) -> InputError:
        advice = unknown("setting", key, _keys(resolved(self.groups_alone._composed())))
        if "did you mean" not in str(advice):
            return InputError(f"unknown setting {key!r}; add --help to list them")
        is_new_entry = re.search(r"\.(space|fixed|arguments)\.[^.]+$", key)
        return InputError(f"{advice} To add it, write +{key}=") if is_new_entry else advice


def resolved(config: DictConfig) -> dict[str, Any]:
    """A composed config as plain values, with its interpolations filled in."""
    return with_names_decoded(OmegaConf.to_container(config, resolve=True, throw_on_missing=True))


def as_config_text(settings: Mapping[str, Any]) -> str:
    """YAML from which Hydra composes exactly these plain values."""

    def literal(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: literal(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return list(map(literal, value))
        return escaped(value) if isinstance(value, str) else value

    # PyYAML would leave the text 1e3 unquoted, which OmegaConf reads as a number.
    return OmegaConf.to_yaml(literal(settings))


def _keys(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in settings.items():
        yield f"{prefix}{name}"
        if isinstance(value, Mapping):
            yield from _keys(value, f"{prefix}{name}.")
