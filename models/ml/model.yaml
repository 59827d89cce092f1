format: 1
arrays_sha256: 402c122f905fe00aaab4773c3895d137b01cb2b81c4b228dd734803fa69c4e66
preset: standard
config:
  features: {rate: 16000, window_ms: 25.0, step_ms: 10.0, mel_bands: 30, cepstra: 12,
    modgdf_alpha: 0.1, modgdf_gamma: 0.4, modgdf_smoothing: 8, modgdf_warp: before}
  segmentation: {levels: 2, coarse_hz: 18.0, fine_hz: 40.0, longest_ms: 180.0, shortest_ms: 80.0,
    pause_ms: 250.0}
  units: {tied: true, states: 5, states_per_sound: 2, mixtures: 3, most_mixtures: 48,
    mixture_growth: 0.5, variance_prior: 20.0, state_growth: 1.4, state_frames: 80}
  training:
    projected_size: 40
    context_frames: 2
    modgdf_context_frames: 5
    adapt: true
    adapt_prior: 300.0
    rare_examples: 10
    extra_analyses:
    - [18.0, 8.0]
    - [32.0, 12.0]
    baum_welch_passes: 1
    held_back: 0.1
    tuning_minutes: 12.0
    tuned: [network, mfcc]
  network: {width: 176, epochs: 6.0, rate: 0.003, dropout: 0.1, noise: 0.1, sequence: 0.9,
    scale: 1.8}
  encoder: {name: openai/whisper-small, layer: 7, width: 224, noise: 0.4}
  language_model: {units: auto, order: 4, most_words: 200000}
  search: {scorer: gmm, streams: entropy, boundaries: evidence, beam: 12.5, most_active: 4000,
    word_beam: 8.0, lattice_beam: 5.0}
  mec: {neighbours: 30, gamma: 0.7, floor: 1.0e-05, scale: 2.5}
  weights: {language: 15.65, word_penalty: 8.0, pause_penalty: 5.0, boundary: 1.0,
    mfcc: 0.6, network: 0.6, encoder: 0.0, entropy: 0.25, entropy_examples: 10.0}
tuned:
- preset: standard
  weights: {language: 15.65, word_penalty: 8.0, pause_penalty: 5.0, boundary: 1.0,
    mfcc: 0.6, network: 0.6, encoder: 0.0, entropy: 0.25, entropy_examples: 10.0}
  calibration: [1.62, 0.106, 1.175, 0.511]
  held_back_words: 625
  held_back_wer: 0.4528
- preset: accurate
  weights: {language: 13.61, word_penalty: 8.0, pause_penalty: 5.0, boundary: 1.0,
    mfcc: 0.6, network: 0.6, encoder: 0.7, entropy: 0.25, entropy_examples: 10.0}
  calibration: [0.739, 0.21, 0.63, 0.334]
  held_back_words: 625
  held_back_wer: 0.3024
summary: {recordings: 4839, left_out: 0, speakers: 21, hours: 5.027, recorded_rate: 16000}
rules:
  name: Malayalam
  script: Malayalam
  letters: {ഁ: nasal, ം: m, ഃ: h, ഽ: '', അ: a, ആ: aa, ഇ: i, ഈ: ii, ഉ: u, ഊ: uu, ഋ: rr
      u, ഌ: l i, എ: e, ഏ: ee, ഐ: ai, ഒ: o, ഓ: oo, ഔ: au, ക: k a, ഖ: kh a, ഗ: g a,
    ഘ: gh a, ങ: ng a, ച: c a, ഛ: ch a, ജ: j a, ഝ: jh a, ഞ: nj a, ട: tx a, ഠ: txh a,
    ഡ: dx a, ഢ: dxh a, ണ: nx a, ത: t a, ഥ: th a, ദ: d a, ധ: dh a, ന: n a, ഩ: n a,
    പ: p a, ഫ: f a, ബ: b a, ഭ: bh a, മ: m a, യ: y a, ര: r a, റ: rr a, ല: l a, ള: lx
      a, ഴ: lzh a, വ: v a, ശ: sh a, ഷ: shx a, സ: s a, ഹ: h a, ൜: rx a, ൟ: y a, ൠ: r
      ii, ൡ: l ii, ৎ: t, ৰ: r a, ৱ: v a, ୱ: v a, ੰ: nasal, ൺ: nx, ൻ: n, ർ: rr, ൽ: l,
    ൾ: lx, ൿ: k, ൎ: rr}
  signs: {ാ: aa, ി: i, ീ: ii, ു: u, ൂ: uu, ൃ: rr u, ൄ: r ii, െ: e, േ: ee, ൈ: ai, ൊ: o,
    ോ: oo, ൌ: au, ്: ux, ൗ: au, ൢ: l i, ൣ: l ii}
  inherent: a
  vowels: [a, aa, i, ii, u, uu, e, ee, ai, o, oo, au, ux]
  glides: [y, r, v]
  classes:
    velar: [k, kh, g, gh]
    palatal: [c, ch, j, jh]
    retroflex: [tx, txh, dx, dxh]
    dental: [t, th, d, dh]
  rewrites: [ux -> / _ vowel, ux -> / consonant _ consonant, rr -> tt / rr|n _, rr
      -> tt / _ tt, nasal -> ng / _ velar, nasal -> nj / _ palatal, nasal -> nx /
      _ retroflex, nasal -> n / _ dental, nasal -> m]
acoustics:
  tying: {size: 1333}
  streams:
    mfcc:
      projection: {stream: mfcc, context: 2}
      scale: 1.0
    modgdf:
      projection: {stream: modgdf, context: 5}
      scale: 0.9768721261285559
    joint:
      projection: {stream: joint, context: 2}
      scale: 1.0151624271759612
  networks:
    cepstra: {}
    encoder: {}
encoder: {name: openai/whisper-small, revision: 973afd24965f72e36ca33b3055d56a652f456b4d,
  layer: 7, sha256: d6dae4477a9ccb523a08b5f060da2e22ead60edbafa77ce6b64762c7bf43551a}
