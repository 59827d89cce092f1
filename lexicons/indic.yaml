# The Indian scripts. Unicode gives them one layout, so a letter is named by its offset in the block.
# A long or aspirated sound's name starts with the plain one's, from which it borrows if it is rare.
name: shared Indic
scripts:
  Devanagari: 0x0900
  Bengali: 0x0980
  Gurmukhi: 0x0A00
  Gujarati: 0x0A80
  Oriya: 0x0B00
  Tamil: 0x0B80
  Telugu: 0x0C00
  Kannada: 0x0C80
  Malayalam: 0x0D00
inherent: a
vowels: [a, aa, i, ii, u, uu, e, ee, ai, o, oo, au]
glides: [y, r, v]
classes:
  velar: [k, kh, g, gh]
  palatal: [c, ch, j, jh]
  retroflex: [tx, txh, dx, dxh, nx]
  dental: [t, th, d, dh, n]
letter_offsets: {
  0x01: nv, 0x02: nasal, 0x03: h, 0x3D: "",
  0x05: a, 0x06: aa, 0x07: i, 0x08: ii, 0x09: u, 0x0A: uu, 0x0B: r i, 0x0C: l i,
  0x0D: e, 0x0E: e, 0x0F: ee, 0x10: ai, 0x11: o, 0x12: o, 0x13: oo, 0x14: au,
  0x15: k a, 0x16: kh a, 0x17: g a, 0x18: gh a, 0x19: ng a,
  0x1A: c a, 0x1B: ch a, 0x1C: j a, 0x1D: jh a, 0x1E: nj a,
  0x1F: tx a, 0x20: txh a, 0x21: dx a, 0x22: dxh a, 0x23: nx a,
  0x24: t a, 0x25: th a, 0x26: d a, 0x27: dh a, 0x28: n a, 0x29: n a,
  0x2A: p a, 0x2B: ph a, 0x2C: b a, 0x2D: bh a, 0x2E: m a,
  0x2F: y a, 0x30: r a, 0x31: rr a, 0x32: l a, 0x33: lx a, 0x34: lzh a, 0x35: v a,
  0x36: sh a, 0x37: shx a, 0x38: s a, 0x39: h a,
  0x50: oo m, 0x5C: rx a, 0x5F: y a, 0x60: r ii, 0x61: l ii,
}
sign_offsets: {
  0x3E: aa, 0x3F: i, 0x40: ii, 0x41: u, 0x42: uu, 0x43: r i, 0x44: r ii,
  0x45: e, 0x46: e, 0x47: ee, 0x48: ai, 0x49: o, 0x4A: o, 0x4B: oo, 0x4C: au,
  0x4D: "", 0x57: au, 0x62: l i, 0x63: l ii,
}
letters: {  # where a script departs from the shared layout
  ৎ: t, ৰ: r a, ৱ: v a, "ং": ng, ঢ়: rxh a, য: j a, য়: y a,
  ୱ: v a, "ଂ": ng, ଢ଼: rxh a, ଯ: j a,
  "ੰ": nasal, ੲ: a, ੳ: a, ਸ਼: sh a, ਖ਼: khx a, ਜ਼: jz a, ਫ਼: phf a,
}
signs: {"্য": y a}
rewrites:  # the nasal sign takes the place of the consonant after it; nv is a vowel's nasality
  - nasal -> ng / _ velar
  - nasal -> nj / _ palatal
  - nasal -> nx / _ retroflex
  - nasal -> n / _ dental
  - nasal -> m
