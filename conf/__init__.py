"""Hydra config groups. This file makes the folder a package, so that the wheel carries it."""
