format: 1
arrays_sha256: d28ae71859cda8ee566748e8b677878e464cbb47153a56e6b31c9804cf46f150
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
    tuned: [mfcc, boundary, pause_penalty]
  language_model: {order: 3, most_words: 200000}
  search: {scorer: gmm, streams: entropy, boundaries: evidence, beam: 10.5, most_active: 4000,
    word_beam: 6.5, lattice_beam: 6.0}
  mec: {neighbours: 30, gamma: 0.7, floor: 1.0e-05, scale: 2.5}
  weights: {language: 20.7, word_penalty: 12.0, pause_penalty: 5.0, boundary: 1.0,
    mfcc: 0.6, entropy: 0.25, entropy_examples: 10.0}
summary: {recordings: 1098, left_out: 0, speakers: 74, hours: 0.803, recorded_rate: 16000,
  held_back_words: 466, held_back_wer: 0.07510729613733906}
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
  tying: {size: 621}
  streams:
    mfcc:
      projection: {stream: mfcc, context: 2}
      scale: 1.0
    modgdf:
      projection: {stream: modgdf, context: 5}
      scale: 0.9566825096816676
    joint:
      projection: {stream: joint, context: 2}
      scale: 1.038037809752146
