name: Tamil
script: Tamil
extends: indic
glides: [r]
letters: {ஃப: f a, ஃஜ: z a}
classes:
  nasals: [ng, nj, nx, n, m]
  liquids: [y, r, l, lx, lzh]
rewrites:
  # One letter stands for a stop and its voiced twin. Doubled or first in the word, it is voiceless.
  - k -> g / vowel|nasals|liquids _ vowel
  - c -> j / nasals _
  - "c -> s / #|vowel|liquids _ vowel"
  - tx -> dx / vowel|nasals _ vowel
  - t -> d / vowel|nasals|liquids _ vowel
  - p -> b / vowel|nasals|liquids _ vowel
  - rr -> tx / _ rr
  - rr -> dx rr / n _
  # A final u after a stop is short and unrounded.
  - "u -> ux / k|g|c|s|j|tx|dx|t|d|p|b|rr _ #"
vowels: [ux]
