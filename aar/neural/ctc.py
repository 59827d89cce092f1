"""CTC (Graves and others, 2006) on phones and word boundaries: a TDNN's second output.

The states learn where the alignment put each phone, and each takes several frames. CTC learns only
the phones' order, and a phone may take one output, so it is the better speller of fast speech.
"""

from typing import NamedTuple

import numpy as np

from aar.acoustic.topology import PART, PARTS, PHONE, POSITION, SPAN, WORD_EDGE, WORD_END
from aar.kernel import kernel
from aar.language.lexicon import SILENCE, Lexicon
from aar.ragged import ranges, starts_of

# A label is a phone's number. The word boundary comes after the last of those.
BLANK = SILENCE
TOLERANCE = 8  # frames by which a label may lie outside its place in the alignment


class CtcTargets(NamedTuple):
    labels: np.ndarray  # in order, without blanks
    nodes: np.ndarray  # (frames,) 2i + 1 during label i, and 2i in a pause before it

    @classmethod
    def from_alignment(cls, contexts: np.ndarray, lengths: np.ndarray, phones: int) -> CtcTargets:
        """From the context and length of each state passed through."""
        spoken = contexts[:, PHONE] != SILENCE
        ends_phone = spoken & ((contexts[:, PART] == PARTS - 1) | (contexts[:, SPAN] == 1))
        ends_syllable = np.append((contexts[1:, POSITION] == 0) | ~spoken[1:], True)
        ends_word = spoken & ends_syllable & (contexts[:, WORD_EDGE] & WORD_END > 0)
        emitted = np.column_stack([ends_phone, ends_word])
        labels = np.column_stack([contexts[:, PHONE], np.full(len(contexts), phones)])[emitted]
        before = starts_of(emitted.sum(axis=1))[:-1]
        nodes = np.repeat(2 * before + spoken, lengths)
        nodes[np.cumsum(lengths)[ends_word] - 1] += 2  # the boundary takes the word's last frame
        return cls(labels, nodes)


def word_labels(lexicon: Lexicon) -> tuple[np.ndarray, np.ndarray]:
    """Where each word's labels start (words + 1,), and the labels. Silence has none."""
    syllables = lexicon.word_syllables
    sizes = np.diff(lexicon.syllable_starts)[syllables] * (syllables != SILENCE)
    phones = lexicon.syllable_phones[ranges(lexicon.syllable_starts[syllables], sizes)]
    starts = starts_of(sizes)[lexicon.word_starts]
    ends_word = ~lexicon.boundary_marks[:, 1] & (np.diff(starts) > 0)
    labels = np.insert(phones, starts[1:][ends_word], len(lexicon.phones))
    return starts + starts_of(ends_word), labels


def ctc_gradient(
    logits: np.ndarray, labels: np.ndarray, earliest: np.ndarray, latest: np.ndarray
) -> np.ndarray:
    """Of the loss, by `logits` (examples, outputs, labels).

    An example is cut from anywhere, so its paths start and end freely. Each output is held
    between the nodes `earliest` and `latest` (examples, outputs), with the blanks beside those.
    """
    posteriors = np.exp(np.maximum(logits - logits.max(axis=2, keepdims=True), -30))
    posteriors /= posteriors.sum(axis=2, keepdims=True)
    return _gradient(posteriors, labels, earliest // 2 * 2, (latest + 1) // 2 * 2)


@kernel
def _gradient(
    posteriors: np.ndarray, labels: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> np.ndarray:
    gradient, outputs = np.zeros_like(posteriors), posteriors.shape[1]
    for example in range(len(posteriors)):
        first = lows[example, 0]
        low, high = lows[example] - first, highs[example] - first
        size = high[-1] + 1
        label = np.full(size, BLANK)
        skips = np.zeros(size + 2)  # 1 where a path may come from two nodes back
        for node in range(1, size, 2):
            label[node] = labels[(first + node) // 2]
            skips[node] = node > 1 and label[node] != label[node - 2]
        forward = np.zeros((outputs, size + 2))  # the extra columns stand for nodes -1 and -2
        total = 1.0
        for output in range(outputs):
            before, total = forward[output - 1], 0.0
            for node in range(low[output], high[output] + 1):
                reached = before[node] + before[node - 1] + skips[node] * before[node - 2]
                emission = posteriors[example, output, label[node]]
                forward[output, node] = emission * (reached if output else 1.0)
                total += forward[output, node]
            if not total:  # more labels than there are outputs for
                break
            forward[output] /= total
        if not total:
            continue
        gradient[example] = posteriors[example]
        backward = np.zeros((outputs + 1, size + 2))
        for output in range(outputs - 1, -1, -1):
            later, total = backward[output + 1], 0.0
            for node in range(low[output], high[output] + 1):
                rest = later[node] + later[node + 1] + skips[node + 2] * later[node + 2]
                backward[output, node] = rest if output + 1 < outputs else 1.0
                total += forward[output, node] * backward[output, node]
            for node in range(low[output], high[output] + 1):
                backward[output, node] /= total
                occupancy = forward[output, node] * backward[output, node]
                gradient[example, output, label[node]] -= occupancy
                backward[output, node] *= posteriors[example, output, label[node]]
    return gradient
