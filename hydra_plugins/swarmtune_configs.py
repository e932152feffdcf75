"""Lets Hydra resolve `swarm-plugins://` in any process, such as that of `dvc exp run`.

Every Hydra application imports this when it starts, so it must stay light.
"""

from swarm.pipelines.plugin_configs import PluginConfigSource as PluginConfigSource
