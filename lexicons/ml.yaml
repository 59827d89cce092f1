name: Malayalam
script: Malayalam
extends: indic
letters: {
  "ം": m, ൺ: nx, ൻ: n, ർ: rr, ൽ: l, ൾ: lx, ൿ: k, ൎ: rr,  # consonants with no vowel
  ഫ: f a, ഋ: rr u,
}
signs: {"്": ux, "ു്": ux, "ൃ": rr u}
vowels: [ux]
glides: [y, r, v]
rewrites:
  # The vowel killer is silent inside a word, and a short unrounded u at its end.
  - ux -> / _ vowel
  - ux -> / consonant _ consonant
  # റ്റ and ന്റ hold an alveolar stop.
  - rr -> tt / rr|n _
  - rr -> tt / _ tt
