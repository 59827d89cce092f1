"""From written text to words, phones and syllables."""
