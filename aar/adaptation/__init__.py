"""Changing a finished model: `aar adapt`."""
