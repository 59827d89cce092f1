"""Choosing the tiers that hold the speech, and making utterances of them."""
