"""Models behind other tools' interfaces."""
