"""From written text to words, sounds and syllables."""
