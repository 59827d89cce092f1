# The languages whose numerals are spelled out, by their decimal mark. A file beside this one holds
# a language's rules; otherwise they are CLDR's. docs/written-form.md says which are left out, and why.
".": [am, cy, en, en_IN, fa, fa_AF, ga, he, hi, ko, lrc, ms, mt, my, ne, sw, ta, th, de_CH]
",": [af, bg, ca, cs, da, de, el, eo, es, et, fi, fo, fr, fr_BE, fr_CH, hr, hu, hy, id, is, it, ka,
      kk, km, ky, lb, lt, lv, mk, nl, nn, "no", pl, pt, pt_PT, ru, se, sk, sq, sr, sr_Latn, su, sv,
      tr, uk, vec, vi]
