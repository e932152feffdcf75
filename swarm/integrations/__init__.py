"""The interfaces of other tools, with our search behind them."""

from swarm.extras import require_extra

require_extra("optuna", needed_by="SwarmSampler")
