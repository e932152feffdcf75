"""Finding what would let a model score well from memory, so that a split can prevent it."""
