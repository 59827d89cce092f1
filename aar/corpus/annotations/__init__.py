"""A reader for each format of time-aligned text."""
