"""The Hydra sweeper: tuning a user's own Hydra application. `hydra_plugins` registers it."""
