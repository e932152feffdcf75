"""Worked problems. Each is a model and a YAML file, as a user would write them."""
