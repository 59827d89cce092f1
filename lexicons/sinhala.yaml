# Only the letters whose Unicode names do not give their sounds.
name: Sinhala
script: Sinhala
inherent: a
vowels: [aa, ae, aee, i, ii, u, uu, e, ee, ai, o, oo, au]
glides: [y, r]
letters: {
  "ං": ng, "ඃ": h, ඍ: r u, ඎ: r uu, ඞ: ng a, ඟ: ng g a, ඤ: ny a, ඥ: g ny a, ඦ: n j a, ඬ: n dd a,
  න: n a, ඳ: n d a, ඹ: m b a, ල: l a, ශ: sh a, ෂ: sh a, ස: s a,
}
signs: {
  "ා": aa, "ැ": ae, "ෑ": aee, "ි": i, "ී": ii, "ු": u, "ූ": uu, "ෘ": r u, "ෲ": r uu,
  "ෙ": e, "ේ": ee, "ෛ": ai, "ො": o, "ෝ": oo, "ෞ": au,
}
