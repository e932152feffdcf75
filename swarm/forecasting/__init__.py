"""Forecasting a series with a model that is re-tuned as rows arrive."""
