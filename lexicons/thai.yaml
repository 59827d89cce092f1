# Thai and Lao mark no end of a syllable, and spell some vowels with consonant letters.
name: Thai and Lao
scripts: [Thai, Lao]
inherent: ax
vowels: [ah, ia, ua, or, ao]
glides: [r]
hiatus: false
letters: {ฤ: r ue, ฦ: l ue, ฯ: "", "็": "", ๆ: again or,
          ຣ: r ax, ໜ: n ax, ໝ: m ax, ຯ: "", ໆ: again or}
signs: {
  "ั": ah, "ำ": a m, "ํา": a m, "์": mute, "ๅ": "", "รร": a n,
  "ັ": ah, "ົ": ao, "ຳ": a m, "ໍາ": a m, "ໍ": or, "ຽ": ia, "໌": mute,
}
classes:
  stop: [k, kh, p, ph, t]
  sonorant: [ng, ny, n, m, y, r, l, w]
  written: [a, aa, ah, i, ii, ue, uee, u, uu, iy, iyy, ao, or, ia, ua]
rewrites:
  # The mark of a silent letter.
  - ax -> / vowel consonant _ consonant mute
  - vowel -> / _ mute
  - sonorant|stop|th|d|s|h|ch -> / _ mute
  - mute ->
  # The letters อ, ย and ว as vowels.
  - q -> or / ax|e|uee|iyy _ ax|a
  - y -> ia / e ii|ah _ ax|a
  - w -> ua / ah|ao _ ax|a
  - w -> ua / ax _ ax consonant ax
  - ax -> / or|ia|ua _
  - ax -> / _ or|ua
  # Clusters, and the ห that only sets a tone.
  - ax -> / stop _ r|l|w written
  - ax -> / h _ sonorant written
  - "ax -> / h _ sonorant ax consonant"
  - h -> / _ sonorant
  # A bare consonant after a vowel closes its syllable.
  - "ax -> / vowel consonant _ #"
  - ax -> / vowel consonant _ consonant vowel
  - ax -> / vowel consonant _ stop r|l|w vowel
