# Scripts that leave short vowels out. A consonant is given one, ax, where a syllable needs it.
name: shared abjad
scripts: [Arabic, Hebrew, Syriac, Thaana, Samaritan]
inherent: ax
vowels: [a, aa, e, ee, i, ii, o, oo, u, uu]
hiatus: false
letters: {
  ا: aa, آ: hamza aa, ٱ: aa, ى: aa, ة: a, أ: hamza ax, إ: hamza i, ؤ: hamza ax, ئ: hamza ax,
  و: w ax, ي: y ax, ی: y ax, ے: ee, ې: ee, ێ: ee, ۍ: ee, ە: e, ۆ: oo, ۇ: uu, ۈ: u, ۉ: u,
  ك: kaf ax, ک: kaf ax, ں: noon,
  ו: w ax, וו: w ax, װ: w ax, וֹ: oo, וּ: uu, י: y ax, ײ: ee, ױ: oo y,
  ܐ: aa, ܘ: w ax, ܝ: y ax,
}
signs: {
  "\u064E": a, "\u064F": u, "\u0650": i, "\u0652": "", "\u0670": aa, "\u06BE": h ax,
  "\u064B": a noon, "\u064C": u noon, "\u064D": i noon, "\u064B\u0627": a noon,
  "\u05B1": e, "\u05B2": a, "\u05B3": o, "\u05B4": i, "\u05B5": e, "\u05B6": e, "\u05B7": a,
  "\u05B8": a, "\u05B9": o, "\u05BB": u,
  "\u07A6": a, "\u07A7": aa, "\u07A8": i, "\u07A9": ii, "\u07AA": u, "\u07AB": uu, "\u07AC": e,
  "\u07AD": ee, "\u07AE": o, "\u07AF": oo, "\u07B0": "",
}
rewrites:
  - ax -> / _ vowel
  # After a consonant, and with no vowel of their own, w and y are long vowels.
  - y -> ii / consonant ax|i _ ax
  - w -> uu / consonant ax|u _ ax
  - y -> ii / uu ax _ ax
  - ax -> / _ vowel
  - ax -> / vowel _
  - a -> / _ aa
  - i -> / _ ii
  - u -> / _ uu
  - "ax -> / # aa lam _ consonant"  # Arabic's article
  # A consonant after a vowel closes its syllable, unless three consonants would meet.
  - "ax -> / vowel consonant _ #"
  - ax -> / vowel consonant _ consonant vowel
  # Hebrew's silent letters at the end of a word.
  - "he -> / vowel _ #"
  - "alef -> / vowel _ #"
