"""Keyword search: find spoken words in recordings that have no transcripts."""
