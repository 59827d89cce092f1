"""From samples to speech stretches, syllable-like segments and features."""
