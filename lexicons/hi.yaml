name: Hindi
script: Devanagari
extends: indic
letters: {क़: k a, ख़: khx a, ग़: g a, ज़: jz a, फ़: phf a, ड़: rx a, ढ़: rxh a, ष: sh a, ज्ञ: g y a}
rewrites:
  # The inherent vowel is silent at the end of a word, unless it is the only vowel or
  # follows a cluster that ends in a glide: कमल is kamal, न is na, मित्र is mitra.
  - "a -> / vowel consonant _ #"
  - "a -> / consonant closing _ #"
  - "a -> / nasal|nv consonant _ #"
  # It is also silent between two open syllables: कमला is kamlaa.
  - a -> / vowel consonant _ consonant vowel
  - a -> / vowel nasal|nv consonant _ consonant vowel
  # Away from a stop, the nasal sign only colours its vowel.
  - nasal -> nv / _ y|r|l|lx|v|sh|shx|s|h|rx|rxh|khx|jz|phf|vowel
  - "nasal -> nv / _ #"
classes:
  closing: [k, kh, g, gh, c, ch, j, jh, tx, txh, dx, dxh, nx, t, th, d, dh, n, p, ph, b, bh, m, l,
            sh, s, h, khx, jz, phf, rx]
