"""The search core: everything that is the same for every algorithm."""
