name: Khmer
script: Khmer
inherent: ax
glides: [r, y, v, l]
letters: {"ះ": h}
signs: {"់": "", "៍": ""}
rewrites:
  # A bare consonant after a vowel closes its syllable.
  - "ax -> / vowel consonant _ #"
  - "ax -> / vowel consonant consonant _ #"
  - ax -> / vowel consonant _ consonant vowel
  - ax -> / vowel consonant _ consonant consonant vowel
