"""Models of a table: the learner interface, its families, and their cross-validation."""
