"""Fitting models to curves by least squares, with no starting values."""
