"""Stored models behind other tools' interfaces."""
