format: 1
arrays_sha256: dd3ea4d436995f410c12853cd654ce645e55fa8ed773f1e1f3adb01fa03ea469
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
    held_back: 0.0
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
  held_back_words: 0
  held_back_wer: null
- preset: accurate
  weights: {language: 13.61, word_penalty: 8.0, pause_penalty: 5.0, boundary: 1.0,
    mfcc: 0.6, network: 0.6, encoder: 0.7, entropy: 0.25, entropy_examples: 10.0}
  calibration: [0.739, 0.21, 0.63, 0.334]
  held_back_words: 0
  held_back_wer: null
summary: {recordings: 4939, left_out: 0, speakers: 25, hours: 5.222, recorded_rate: 16000}
rules:
  name: Tamil
  script: Tamil
  letters: {ஂ: nasal, ஃ: h, அ: a, ஆ: aa, இ: i, ஈ: ii, உ: u, ஊ: uu, எ: e, ஏ: ee, ஐ: ai,
    ஒ: o, ஓ: oo, ஔ: au, க: k a, ங: ng a, ச: c a, ஜ: j a, ஞ: nj a, ட: tx a, ண: nx a,
    த: t a, ந: n a, ன: n a, ப: p a, ம: m a, ய: y a, ர: r a, ற: rr a, ல: l a, ள: lx
      a, ழ: lzh a, வ: v a, ஶ: sh a, ஷ: shx a, ஸ: s a, ஹ: h a, ௐ: oo m, ৎ: t, ৰ: r
      a, ৱ: v a, ୱ: v a, ੰ: nasal, ஃப: f a, ஃஜ: z a}
  signs: {ா: aa, ி: i, ீ: ii, ு: u, ூ: uu, ெ: e, ே: ee, ை: ai, ொ: o, ோ: oo, ௌ: au,
    ்: '', ௗ: au}
  inherent: a
  vowels: [a, aa, i, ii, u, uu, e, ee, ai, o, oo, au, ux]
  glides: [r]
  classes:
    velar: [k, kh, g, gh]
    palatal: [c, ch, j, jh]
    retroflex: [tx, txh, dx, dxh]
    dental: [t, th, d, dh]
    nasals: [ng, nj, nx, n, m]
    liquids: [y, r, l, lx, lzh]
  rewrites: [ai -> a y, k -> g / vowel|nasals|liquids _ vowel, c -> j / nasals _,
    'c -> s / #|vowel|liquids _ vowel', tx -> dx / vowel|nasals _ vowel, t -> d /
      vowel|nasals|liquids _ vowel, p -> b / vowel|nasals|liquids _ vowel, rr -> tx
      / _ rr, rr -> dx rr / n _, 'u -> ux / k|g|c|s|j|tx|dx|t|d|p|b|rr _ #', nasal
      -> ng / _ velar, nasal -> nj / _ palatal, nasal -> nx / _ retroflex, nasal ->
      n / _ dental, nasal -> m]
acoustics:
  tying: {size: 1470}
  streams:
    mfcc:
      projection: {stream: mfcc, context: 2}
      scale: 1.0
    modgdf:
      projection: {stream: modgdf, context: 5}
      scale: 0.9819742141929269
    joint:
      projection: {stream: joint, context: 2}
      scale: 1.0296899470904475
  networks:
    cepstra: {}
    encoder: {}
encoder: {name: openai/whisper-small, revision: 973afd24965f72e36ca33b3055d56a652f456b4d,
  layer: 7, sha256: d6dae4477a9ccb523a08b5f060da2e22ead60edbafa77ce6b64762c7bf43551a}
