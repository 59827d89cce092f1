# Default settings. `--config FILE` overrides any of them: give only the keys that you change.
# In a copy of this file, or of a whole section, only the values that you edit count.
# A model keeps the settings that made it. After training, only `search`, `mec`, `weights`,
# `encoder.name` and `segmentation.detect_speech` can change.

features:
  rate: 16000             # Hz; all audio is resampled to this
  window_ms: 25
  step_ms: 10
  mel_bands: 30
  cepstra: 12             # in each stream, beside energy
  modgdf_alpha: 0.1       # compresses the modified group delay
  modgdf_gamma: 0.4       # power of the smoothed spectrum that divides it
  modgdf_smoothing: 8     # cepstral coefficients kept in that spectrum
  modgdf_warp: before     # none, or mel filters `before` or `after` the compression

segmentation:
  levels: 2
  coarse_hz: 18           # fastest energy modulation that the first level follows
  fine_hz: 40             # the same for the second level
  longest_ms: 180         # the second level re-cuts segments longer than this
  shortest_ms: 80
  pause_ms: 250           # a quiet stretch this long is a pause, and in no segment
  detect_speech: true     # leave out music and other sounds; false for songs and chant

units:
  tied: true              # share states through a decision tree; false: each syllable has its own
  states: 5               # for a syllable of one or two phones
  states_per_sound: 2     # added for each further phone
  mixtures: 3             # Gaussians in a state, before growth
  most_mixtures: 48       # what a state with plenty of frames may grow to
  mixture_growth: 0.5     # a state of n frames gets this many times sqrt(n) Gaussians
  variance_prior: 20      # frames' worth of trust in the pooled variance
  state_growth: 1.4       # n frames of speech get this many times sqrt(n) tied states
  state_frames: 80        # fewest frames in a tied state

training:
  projected_size: 40      # dimensions after LDA+MLLT; 0 uses the features as they are
  context_frames: 2       # LDA splices the frames this far before and after
  modgdf_context_frames: 5  # the same for MODGDF; unlike streams help each other more
  adapt: true             # speaker-adaptive training (SAT): an fMLLR transform for each speaker
  adapt_prior: 300        # frames' worth of trust in no transform
  rare_examples: 10       # a syllable with fewer real examples is rare
  extra_analyses: [[18, 8], [32, 12]]  # [window_ms, step_ms]: multiple frame size and rate, for rare syllables
  degraded_copies: 2      # the networks also learn from copies with noise, rooms and telephones
  degraded_share: 0.3     # an encoder is costly, and gets one copy of this share of the speech
  baum_welch_passes: 1
  check_transcripts: true # leave out sentences whose text does not match their audio (data cleanup)
  held_back: 0.1          # share of the speech kept for tuning (the dev set); 0 skips tuning
  tuning_minutes: 12      # most speech that tuning recognizes
  tuned: [network, mfcc]  # beside the language weight and word penalty; also boundary, pause_penalty

network:                  # the TDNNs. Sizes are for one hour of speech, and follow the data
  width: 160
  depth: 4                # hidden layers
  epochs: 6
  rate: 0.003             # the learning rate at its peak
  dropout: 0.1
  noise: 0.1              # added to the inputs, in standard deviations
  sequence: 0.9           # the share of the loss that is LF-MMI; the rest is cross-entropy on frames
  ctc: 0.5                # the weight of a second loss and output: CTC on phones and word boundaries
  scale: 1.8              # the acoustic scale: puts their scores on the footing of the Gaussians'

encoder:                  # for the `accurate` preset
  # A w2v-BERT or Whisper model on Hugging Face, or its folder. This one is a 2.3 GB download.
  # The light choice is openai/whisper-small (1 GB): it is faster, and makes more errors.
  name: facebook/w2v-bert-2.0
  # The layer whose output feeds the network, or [first, last] for the mean of several.
  layer: auto             # [14, 18] here, and 7 for Whisper-small
  width: 224              # these four replace those above, for that network
  depth: 3
  noise: 0.4
  ctc: 3

language_model:
  units: auto             # auto backs off from words to pieces (BPE subwords), syllables and letters.
                          # mix leaves out the small pieces, pieces the large ones; words has no more
  order: 4                # the search links words by bigrams; the lattice gets the full order
  most_words: 200000      # whole words kept from --text, the most frequent first

search:
  scorer: gmm             # gmm, or mec for the maximum entropy classifier
  streams: entropy        # mfcc, modgdf, joint, equal, line-search, entropy or switch
  boundaries: evidence    # group-delay boundaries as evidence, fixed or unused
  beam: 12.5              # a path this far below the best is dropped; in language weights
  most_active: 4000       # paths kept in a frame (max-active)
  word_beam: 8            # the beam for ending a word
  lattice_beam: 7         # the beam for staying in the lattice

mec:                      # the maximum entropy scorer
  neighbours: 30          # cluster centres that rebuild each frame
  gamma: 0.7              # the penalty on what they leave unexplained
  floor: 1.0e-5           # the weight of a state with no centre among the neighbours
  scale: 2.5              # puts log weights on the footing of the Gaussian scores

weights:                  # where tuning starts
  language: 18            # the LM weight: multiplies language-model log probabilities
  word_penalty: -8        # the insertion penalty: the cost of each word or piece
  pause_penalty: 5        # cost of each pause between words
  boundary: 1             # multiplies the boundary evidence
  mfcc: 0.6               # MFCC's share of the two streams, before entropy shifts it
  network: 0.7            # the share of the network on both streams; at 0 it is not trained or run
  encoder: 0              # the share of the encoder's network, taken from all the others
  ctc: 5                  # multiplies the CTC log probabilities of the encoder's network
  entropy: 0.25           # how far entropy shifts each syllable's share; 1 is in full
  entropy_examples: 10    # a syllable with this many examples gets half of that shift
  cross_entropy: 0        # of the Gaussians against the best network; tuning measures it. In a
                          # recording with more, that network takes over. 0: it never does

# What scores the speech. Like the presets, this list cannot be overridden. A stream's `weight` is
# its key in `weights`, and `tried` lists the other values that tuning tries for that key.
streams:
  # Gaussian mixtures. `context` is the key in `training`. The first stream aligns the training
  # speech. The two with a weight split it, and their entropies are compared with the third's.
  mfcc: {input: mfcc, scorer: gmm, weight: mfcc, tried: [0.35, 0.85], context: context_frames}
  modgdf: {input: modgdf, scorer: gmm, weight: mfcc, context: modgdf_context_frames}
  joint: {input: joint, scorer: gmm, context: context_frames}
  # Networks. Each takes its weight from all the streams before it. The input is `adapted`, for the
  # two weighted streams' features after fMLLR beside the log mel energies, or the name of an
  # encoder's section above.
  cepstra: {input: adapted, scorer: tdnn, weight: network, tried: [0.45, 0.9]}
  # The input of one that `aligns` gives the final alignments and tied states, in training.
  # The CTC output of one that `rescores` adds to the lattice's scores.
  encoder: {input: encoder, scorer: tdnn, weight: encoder, tried: [0.55, 0.7, 1.0],
            aligns: true, rescores: true}

presets:
  standard: {}
  accurate:
    weights: {encoder: 0.85}
  paper:                  # the published method
    units: {tied: false, states_per_sound: 0, mixture_growth: 0}
    training: {projected_size: 0, adapt: false, baum_welch_passes: 2, tuned: [boundary, pause_penalty]}
    language_model: {units: words, order: 2}
    search: {boundaries: fixed, beam: 10.5, word_beam: 6.5, lattice_beam: 6}
    weights: {word_penalty: 0, mfcc: 0.5, network: 0, entropy: 1, entropy_examples: 0}
