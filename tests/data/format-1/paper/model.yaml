format: 1
arrays_sha256: cf337b12463c4cdc3f2813b0acd4c23025fe862804b00dea4fd768867a87f3ae
preset: paper
config:
  features: {rate: 16000, window_ms: 25.0, step_ms: 10.0, mel_bands: 30, cepstra: 12,
    modgdf_alpha: 0.1, modgdf_gamma: 0.4, modgdf_smoothing: 8, modgdf_warp: before}
  segmentation: {levels: 2, coarse_hz: 18.0, fine_hz: 40.0, longest_ms: 180.0, shortest_ms: 80.0,
    pause_ms: 250.0}
  units: {tied: false, states: 5, states_per_sound: 0, mixtures: 3, most_mixtures: 48,
    mixture_growth: 0.0, variance_prior: 20.0, state_growth: 1.4, state_frames: 80}
  training:
    projected_size: 0
    context_frames: 2
    modgdf_context_frames: 5
    adapt: false
    adapt_prior: 300.0
    rare_examples: 10
    extra_analyses:
    - [18.0, 8.0]
    - [32.0, 12.0]
    baum_welch_passes: 2
    held_back: 0.1
    tuning_minutes: 12.0
    tuned: [boundary, pause_penalty]
  network: {width: 176, epochs: 6.0, rate: 0.003, dropout: 0.1, noise: 0.1, sequence: 0.9,
    scale: 1.8}
  encoder: {name: openai/whisper-small, layer: 7, width: 224, noise: 0.4}
  language_model: {units: words, order: 2, most_words: 200000}
  search: {scorer: gmm, streams: entropy, boundaries: fixed, beam: 10.5, most_active: 4000,
    word_beam: 6.5, lattice_beam: 6.0}
  mec: {neighbours: 30, gamma: 0.7, floor: 1.0e-05, scale: 2.5}
  weights: {language: 18.0, word_penalty: 0.0, pause_penalty: 5.0, boundary: 1.0,
    mfcc: 0.5, network: 0.0, encoder: 0.0, entropy: 1.0, entropy_examples: 0.0}
tuned:
- preset: paper
  weights: {language: 18.0, word_penalty: 0.0, pause_penalty: 5.0, boundary: 1.0,
    mfcc: 0.5, network: 0.0, encoder: 0.0, entropy: 1.0, entropy_examples: 0.0}
  calibration: [1.21, 0.231, 1.1, 0.19]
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
  tying: {size: 79}
  streams:
    mfcc:
      projection: {stream: mfcc, context: 0}
      scale: 1.0
    modgdf:
      projection: {stream: modgdf, context: 0}
      scale: 1.1437252127240958
    joint:
      projection: {stream: joint, context: 0}
      scale: 0.5556249186524816
  networks: {}
encoder: null
