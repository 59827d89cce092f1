"""Hand parts of a model to other programs: an HMM to hmmlearn, and the n-grams as ARPA."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from aar.acoustic.gmm import DiagGmm
from aar.acoustic.topology import SYLLABLE, Topology
from aar.errors import AarError
from aar.files.text import PathName, write_new
from aar.language.arpa import arpa_lines
from aar.model.model import Model
from aar.streams import PRIMARY
from aar.text.normalise import normalise

if TYPE_CHECKING:
    from hmmlearn.hmm import GMMHMM


def syllable_hmm(model: Model, syllable: str, stream: str = PRIMARY) -> GMMHMM:
    """The HMM of a syllable, as written, when it stands alone. It need not have been trained."""
    if stream not in model.acoustics.gmms:
        raise AarError(f"there is no stream `{stream}`; choose {', '.join(model.acoustics.gmms)}")
    words = normalise(syllable, model.rules)
    parts = model.syllabifier(words[0]) if len(words) == 1 else None
    if not parts or len(parts) != 1:
        raise AarError(f"`{syllable}` is not one {model.rules.script} syllable; give just one")
    lexicon = model.lexicon.for_words(words, model.syllabifier)
    (number,) = lexicon.syllables_of(lexicon.index[words[0]])
    rows = Topology(lexicon, model.config.units).syllable_contexts()
    states = model.acoustics.tree.states(rows[rows[:, SYLLABLE] == number])
    return chain_hmm(model.acoustics.gmms[stream].gmm, model.acoustics.self_loops, states)


def save_arpa(model: Model, path: PathName, *, overwrite: bool = False) -> None:
    """Write the n-grams. Subwords keep their names, with `+` where their word goes on."""
    write_new(Path(path), map(str.encode, arpa_lines(model.ngrams, model.lexicon.words)), overwrite)


def chain_hmm(gmm: DiagGmm, self_loops: np.ndarray, states: np.ndarray) -> GMMHMM:
    """A left-to-right GMMHMM. hmmlearn has no exit, so the last state loops for ever.

    It also wants equal mixtures in all states, so smaller ones repeat Gaussians at shared weight.
    """
    try:
        from hmmlearn.hmm import GMMHMM
    except ImportError:
        raise AarError("hmmlearn is not installed; run `pip install hmmlearn`") from None
    sizes = np.diff(gmm.starts)[states]
    places = np.arange(sizes.max()) % sizes[:, None]
    gaussians = gmm.starts[states, None] + places
    weights = gmm.weights[gaussians] / (places[:, :, None] == places[:, None, :]).sum(axis=2)
    self_loop = np.append(self_loops[states[:-1]].astype(float), 1)

    hmm = GMMHMM(len(states), int(sizes.max()), covariance_type="diag", init_params="")
    hmm.n_features = gmm.means.shape[1]
    hmm.startprob_ = np.eye(len(states))[0]
    hmm.transmat_ = np.diag(self_loop) + np.diag(1 - self_loop[:-1], 1)
    hmm.weights_ = weights / weights.sum(axis=1, keepdims=True)
    hmm.means_ = gmm.means[gaussians].astype(float)
    hmm.covars_ = gmm.variances[gaussians].astype(float)
    return hmm
