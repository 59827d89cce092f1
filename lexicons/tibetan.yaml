# The tsheg parts syllables, so each has one vowel, however many letters stand around its root.
name: Tibetan
script: Tibetan
inherent: a
rewrites:
  - "a -> / vowel consonant _ #"
  - "a -> / vowel g|b|m|ng _ s #"
  - "a -> / i|u|e|o consonant _ consonant #"
  - a -> / _ consonant vowel
  - a -> / _ consonant consonant vowel
  - a -> / _ consonant consonant consonant vowel
