# Ethiopic, as Amharic is read. A row of the syllabary is one consonant with eight vowels.
name: Ethiopic
script: Ethiopic
orders: [ae, u, i, a, e, ix, o, w a]
rows: {
  ሀ: h, ለ: l, ሐ: h, መ: m, ሠ: s, ረ: r, ሰ: s, ሸ: sh, ቀ: kq, ቐ: kqh, በ: b, ቨ: bv, ተ: t, ቸ: ch, ኀ: h,
  ነ: n, ኘ: nj, አ: q, ከ: k, ኸ: h, ወ: w, ዐ: q, ዘ: z, ዠ: zh, የ: y, ደ: d, ዸ: d, ጀ: j, ገ: g, ጘ: ng,
  ጠ: tq, ጨ: chq, ጰ: pq, ጸ: sq, ፀ: sq, ፈ: f, ፐ: p,
  ቈ: kq w, ቘ: kqh w, ኈ: h w, ኰ: k w, ዀ: h w, ጐ: g w,
}
letters: {ሀ: h a, ሐ: h a, ኀ: h a, አ: q a, ዐ: q a, ኧ: q ae, ፘ: r y a, ፙ: m y a, ፚ: f y a}
vowels: [ae, u, i, a, e, ix, o]
glides: [w]
rewrites:
  # The sixth order's vowel is heard only where a cluster would be too long without it.
  - "ix -> / _ #"
  - "ix -> / vowel consonant _ t #"
  - ix -> / vowel consonant _ consonant vowel
