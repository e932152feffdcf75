"""Composing settings with Hydra, from the packaged conf/ or from a project's own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import hydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from .choices import CONF, GROUPS
from .overrides import explained, for_hydra, with_own_data

PROJECT = Path("conf/swarm.yaml")


class Request(NamedTuple):
    """A primary config, and overrides in Hydra's grammar."""

    primary: Path
    overrides: Sequence[str] = ()

    @classmethod
    def typed(cls, words: Sequence[str], *, multirun: bool = False) -> "Request":
        """In a project of `swarm init`, words vary its study, unless they name another."""
        overrides = for_hydra(words, multirun=multirun)
        is_another = any(word.startswith(("task=", "experiment=", "data=")) for word in words)
        if PROJECT.is_file() and not is_another:
            return cls(PROJECT.resolve(), overrides)
        return cls(CONF / "config.yaml", with_own_data(overrides))

    @property
    def groups_alone(self) -> "Request":
        named = [o for o in self.overrides if o.partition("=")[0] in GROUPS and "," not in o]
        return self._replace(overrides=named)

    def settings(self) -> dict[str, Any]:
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
        try:
            yield
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            raise explained(error, lambda: resolved(self.groups_alone._composed())) from error


def resolved(config: DictConfig) -> dict[str, Any]:
    container: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return dict(container)
