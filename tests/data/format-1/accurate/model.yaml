format: 1
arrays_sha256: 92a9a36b3169518cfd2c9168f6d4e8b38b27d587247149a3213b1987c52df015
preset: accurate
config:
  features: {rate: 16000, window_ms: 25.0, step_ms: 10.0, mel_bands: 30, cepstra: 12,
    modgdf_alpha: 0.1, modgdf_gamma: 0.4, modgdf_smoothing: 8, modgdf_warp: before}
  segmentation: {levels: 2, coarse_hz: 18.0, fine_hz: 40.0, longest_ms: 180.0, shortest_ms: 80.0,
    pause_ms: 250.0}
  units: {tied: true, states: 5, states_per_sound: 2, mixtures: 3, most_mixtures: 3,
    mixture_growth: 0.5, variance_prior: 20.0, state_growth: 1.4, state_frames: 80}
  training:
    projected_size: 16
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
  network: {width: 64, epochs: 6.0, rate: 0.003, dropout: 0.1, noise: 0.1, sequence: 0.9,
    scale: 1.8}
  encoder: {name: encoder, layer: 2, width: 64, noise: 0.4}
  language_model: {units: auto, order: 4, most_words: 200000}
  search: {scorer: gmm, streams: entropy, boundaries: evidence, beam: 12.5, most_active: 4000,
    word_beam: 8.0, lattice_beam: 5.0}
  mec: {neighbours: 30, gamma: 0.7, floor: 1.0e-05, scale: 2.5}
  weights: {language: 18.0, word_penalty: 0.0, pause_penalty: 5.0, boundary: 1.0,
    mfcc: 0.6, network: 0.6, encoder: 0.7, entropy: 0.25, entropy_examples: 10.0}
tuned:
- preset: standard
  weights: {language: 18.0, word_penalty: 0.0, pause_penalty: 5.0, boundary: 1.0,
    mfcc: 0.6, network: 0.6, encoder: 0.0, entropy: 0.25, entropy_examples: 10.0}
  calibration: [1.223, 0.234, 1.1, 0.173]
  held_back_words: 61
  held_back_wer: 0.0
- preset: accurate
  weights: {language: 18.0, word_penalty: 0.0, pause_penalty: 5.0, boundary: 1.0,
    mfcc: 0.6, network: 0.6, encoder: 0.7, entropy: 0.25, entropy_examples: 10.0}
  calibration: [1.324, 0.239, 1.095, 0.102]
  held_back_words: 61
  held_back_wer: 0.0
summary: {recordings: 96, left_out: 0, speakers: 8, hours: 0.077, recorded_rate: 16000}
rules:
  name: general Latin
  script: Latin
  letters: {}
  signs: {}
  inherent: ''
  vowels: [a, e, i, o, u, y, æ, ø, œ, ɑ, ɐ, ɒ, ɔ, ə, ɛ, ɜ, ɨ, ɪ, ı, ʉ, ʊ, ʌ, ǝ, а,
    е, и, о, у, ы, э, ю, я, і, ї, є, ә, ө, ү, ұ, α, ε, η, ι, ο, υ, ω, ա, ե, է, ը,
    ի, ո, օ, ա, ე, ი, ო, უ, ა]
  glides: [h, l, r, w, j, р, л, ь, ъ, λ, ρ]
  classes: {}
  rewrites: []
acoustics:
  tying: {size: 89}
  streams:
    mfcc:
      projection: {stream: mfcc, context: 2}
      scale: 1.0
    modgdf:
      projection: {stream: modgdf, context: 5}
      scale: 1.0510556433439222
    joint:
      projection: {stream: joint, context: 2}
      scale: 1.100902302082436
  networks:
    cepstra: {}
    encoder: {}
encoder: {name: encoder, revision: '', layer: 2, sha256: 3705c3eafe7d3d994ce461d004a927d12707a03e87d39818313ddb4dab911404}
