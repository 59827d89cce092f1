"""Cutting long, untimed recordings into utterances."""
