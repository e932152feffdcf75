"""Searching for a subset of the columns, among thousands."""
