"""Hydra configs for a user's own classes, so that `algorithm=my_pso.py:MyPSO` needs no YAML file.

Other Hydra applications import this through `hydra_plugins`, so the library loads on first use.
"""

import dataclasses
from typing import Any

from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf

_SCHEME = "swarm-plugins"
# The kind of plugin that each config group's options stand for.
_KINDS = {"algorithm": "algorithm", "task": "task", "data/own": "task"}


class PluginConfigSource(ConfigSource):
    """Makes up an option for each class that is named by reference or by an entry point."""

    @staticmethod
    def scheme() -> str:
        return _SCHEME

    def is_config(self, config_path: str) -> bool:
        return _option(config_path) is not None

    def load_config(self, config_path: str) -> ConfigResult:
        group, name = _option(config_path) or ("", "")
        settings: dict[str, Any] = {"path": None} if group == "data/own" else {"name": name}
        settings |= _defaults_of(name) if group == "algorithm" else {}
        config = OmegaConf.create(settings)
        return ConfigResult(self.provider, self.full_path(), config, {"package": None})

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return False

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return []


class PluginSearchPath(SearchPathPlugin):
    """Puts that source last, so that a YAML file of the same name wins."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        search_path.append("swarmtune", f"{_SCHEME}://")


def _option(config_path: str) -> tuple[str, str] | None:
    """The group and the plugin's name, if the path is that of a plugin."""
    from swarm.plugins import built_in_names, is_reference, plugin_names

    for group, kind in _KINDS.items():
        if config_path.startswith(f"{group}/"):
            name = config_path.removeprefix(f"{group}/").removesuffix(".yaml")
            if name not in built_in_names(kind) and (
                is_reference(name) or name in plugin_names(kind)
            ):
                return group, name
    return None


def _defaults_of(algorithm: str) -> dict[str, Any]:
    from swarm.algorithms import algorithm_named
    from swarm.fingerprint import plain

    fields = dataclasses.fields(algorithm_named(algorithm))
    return {f.name: plain(f.default) for f in fields if f.default is not dataclasses.MISSING}


def register() -> None:
    """Make the source part of every search path in this process."""
    for plugin in PluginConfigSource, PluginSearchPath:
        Plugins.instance().register(plugin)
