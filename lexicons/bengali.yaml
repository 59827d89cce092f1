name: Bengali
script: Bengali
extends: indic
rewrites:
  # The inherent vowel is silent at the end of a word, unless it is alone or follows a cluster.
  - "a -> / vowel consonant _ #"
  - "a -> / vowel nv consonant _ #"
