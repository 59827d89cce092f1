"""From audio to a transcript, an alignment or segments."""
