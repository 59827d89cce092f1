format: 2
arrays_sha256: 427606449e665f1fa22f14ebcd4d27227c708bfaeee6b04739408ff2eb49dcdf
preset: standard
presets:
- name: standard
  weights: {language: 13.61, word_penalty: -16.0, pause_penalty: 5.0, boundary: 1.0,
    mfcc: 0.6, network: 0.45, encoder: 0.0, ctc: 5.0, entropy: 0.25, entropy_examples: 10.0,
    cross_entropy: 7.48}
  calibration: [2.103, 0.311, 0.997, 0.102, 0.78]
  held_back_words: 652
  held_back_wer: 0.3588957055214724
- name: accurate
  weights: {language: 18.0, word_penalty: -16.0, pause_penalty: 5.0, boundary: 1.0,
    mfcc: 0.6, network: 0.45, encoder: 0.85, ctc: 5.0, entropy: 0.25, entropy_examples: 10.0,
    cross_entropy: 4.99}
  calibration: [0.641, 0.261, 1.056, 0.094, 0.544]
  held_back_words: 652
  held_back_wer: 0.21932515337423314
summary: {recordings: 4775, left_out: 64, speakers: 21, hours: 4.972, recorded_rate: 16000,
  transcripts_fit: true, test_wer: null, replaced: null}
settings:
  segmentation: {levels: 2, coarse_hz: 18.0, fine_hz: 40.0, longest_ms: 180.0, shortest_ms: 80.0,
    pause_ms: 250.0, detect_speech: true}
  units: {mixtures: 3, most_mixtures: 48, mixture_growth: 0.5, variance_prior: 20.0,
    state_growth: 1.4, state_frames: 80}
  training:
    projected_size: 40
    context_frames: 2
    modgdf_context_frames: 5
    adapt_prior: 300.0
    rare_examples: 10
    extra_analyses:
    - [18.0, 8.0]
    - [32.0, 12.0]
    degraded_copies: 2
    degraded_share: 0.1
    baum_welch_passes: 1
    check_transcripts: true
    held_back: 0.1
    tuning_minutes: 12.0
    tuned: [network, mfcc]
  network: {width: 160, depth: 4, epochs: 6.0, rate: 0.003, dropout: 0.1, noise: 0.1,
    sequence: 0.9, ctc: 0.5, scale: 1.8}
  encoder: {name: facebook/w2v-bert-2.0, width: 224, depth: 3, noise: 0.4, ctc: 3.0}
  language_model: {units: auto, order: 4, most_words: 200000}
  search: {scorer: gmm, streams: entropy, boundaries: evidence, beam: 12.5, most_active: 4000,
    word_beam: 8.0, lattice_beam: 7.0}
  mec: {neighbours: 30, gamma: 0.7, floor: 1.0e-05, scale: 2.5}
encoder_revisions: {encoder: da985ba0987f70aaeb84a80f2851cfac8c697a7b}
structure:
  settings:
    features: {rate: 16000, window_ms: 25.0, step_ms: 10.0, mel_bands: 30, cepstra: 12,
      modgdf_alpha: 0.1, modgdf_gamma: 0.4, modgdf_smoothing: 8, modgdf_warp: before}
    units: {tied: true, states: 5, states_per_sound: 2}
    training: {adapt: true}
    encoder:
      layer: [14, 18]
  states: 1328
  streams:
    mfcc: {context: 2, scale: 1.0}
    modgdf: {context: 5, scale: 0.9438147310872468}
    joint: {context: 2, scale: 0.9934994936229692}
  networks: [cepstra, encoder]
  encoders:
    encoder:
      kind: wav2vec2_bert
      sha256: 04116b506e3fc836521056e71d14be5c86eaabf471691b92a03ebf281f807105
      constants: []
  rules:
    name: Malayalam
    script: Malayalam
    letters: {ഀ: nv, ഁ: nv, ം: m, ഄ: nv, അ: a, ആ: aa, ഇ: i, ഈ: ii, ഉ: u, ഊ: uu, ഋ: rr
        u, ഌ: l i, എ: e, ഏ: ee, ഐ: ai, ഒ: o, ഓ: oo, ഔ: au, ക: k a, ഖ: kh a, ഗ: g a,
      ഘ: gh a, ങ: ng a, ച: c a, ഛ: ch a, ജ: j a, ഝ: jh a, ഞ: nj a, ട: tx a, ഠ: txh
        a, ഡ: dx a, ഢ: dxh a, ണ: nx a, ത: t a, ഥ: th a, ദ: d a, ധ: dh a, ന: n a, ഩ: n
        a, പ: p a, ഫ: f a, ബ: b a, ഭ: bh a, മ: m a, യ: y a, ര: r a, റ: rr a, ല: l
        a, ള: lx a, ഴ: lzh a, വ: v a, ശ: sh a, ഷ: shx a, സ: s a, ഹ: h a, ഺ: ttt a,
      ഽ: '', ൔ: m, ൕ: y, ൖ: lll, ൟ: y a, ൠ: r ii, ൡ: l ii, ൺ: nx, ൻ: n, ർ: rr, ൽ: l,
      ൾ: lx, ൿ: k, ഃ: h, ൜: rx a, ൎ: rr}
    signs: {഻: '', ഼: '', ാ: aa, ി: i, ീ: ii, ു: u, ൂ: uu, ൃ: rr u, ൄ: r ii, െ: e,
      േ: ee, ൈ: ai, ൊ: o, ോ: oo, ൌ: au, ്: ux, ൗ: au, ൢ: l i, ൣ: l ii, ു്: ux}
    inherent: a
    vowels: [a, aa, ai, au, e, ee, i, ii, il, ill, ir, irr, o, oo, u, uu, ux]
    glides: [y, r, v]
    classes:
      velar: [k, kh, g, gh]
      palatal: [c, ch, j, jh]
      retroflex: [tx, txh, dx, dxh, nx]
      dental: [t, th, d, dh, n]
    rewrites: [ux -> / _ vowel, ux -> / consonant _ consonant, rr -> tt / rr|n _,
      rr -> tt / _ tt, nasal -> ng / _ velar, nasal -> nj / _ palatal, nasal -> nx
        / _ retroflex, nasal -> n / _ dental, nasal -> m]
    consonants: [y]
    finals: [ൔ, ൕ, ൖ]
    alphabetic: false
    hiatus: null
    orthography: {case: lower, capitals: '', apostrophes: '''ʼ', initial: '', medial: '',
      final: '', tone_digits: false, borrowed: '', excluded: '', folded: false}
    numbers: ''
    listed_numerals: []
structure_sha256: 46da6cb624bdbc1d5f2ceee9778b6cd8a8ac095af92570b21367a223e1648046
