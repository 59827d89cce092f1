"""Which words exist, and how likely their sequences are."""
