"""Train the bundled models, and print their errors for their cards.

    python recipes/bundled_models.py CORPORA OUTPUT [NAME...]

CORPORA holds the folders `malayalam`, `an4` and `tamil-common-voice`. Each model also learns from
espeak-ng reading some sentences, so that it can recognize synthetic examples. `ta` takes its
weights from OUTPUT/ml, so make that first.
"""

import argparse
import random
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from espeak import speak_all, write_manifest
from msgspec import structs

import aar
from aar.corpus.corpus import read_corpus
from aar.text.g2p_rules import choose_rules
from aar.text.normalise import normalise
from aar.text.syllables import Syllabifier
from aar.training.lm import train_lm
from aar.training.texts import read_sentences

TESTS = {"ml": "malayalam", "en-spelling": "an4", "ta": "tamil-common-voice"}
VOICES = ["m1", "m3", "f2", "f4"]
# A tenth of five hours is as much speech as the default degrades of an hour and a half.
LONG = {"training": {"degraded_share": 0.1}}
# Malayalam's sounds that Tamil lacks, and the nearest that it has.
AS_TAMIL = {"kh": "k", "gh": "g", "ch": "c", "jh": "j", "txh": "tx", "dxh": "dx", "th": "t"}
AS_TAMIL |= {"dh": "d", "ph": "p", "bh": "b", "ai": "a y"}
# Malayalam seldom has this diphthong, so its two halves are heard far more often.
TAMIL = "name: Tamil\nscript: Tamil\nextends: ta\nrewrites: [ai -> a y]\n"


def real_rows(folder):
    return [(u.audio.resolve(), u.speaker, u.text) for u in read_corpus(folder).utterances]


def synthetic_rows(sentences, count, scratch, language):
    chosen = random.Random(0).sample(sorted(set(sentences)), count)
    lettered = [re.sub(r"\ba\b", "[['eI]]", text) for text in chosen]  # not the article
    spoken = speak_all(lettered, scratch, language, VOICES)
    return [(*row[:2], text) for row, text in zip(spoken, chosen, strict=True)]


def with_synthetic_voices(folder, scratch, language, count):
    real = real_rows(folder)
    spoken = synthetic_rows([text for _, _, text in real], count, scratch, language)
    # With no speaker, a recording is never held back, so tuning sees real speech only.
    return write_manifest(scratch / "train.tsv", real + [(a, "", text) for a, _, text in spoken])


def train_english(corpora, scratch, _):
    return aar.train(with_synthetic_voices(corpora / "an4", scratch, "en-us", 150))


def train_malayalam(corpora, scratch, _):
    corpus = with_synthetic_voices(corpora / "malayalam", scratch, "ml", 300)
    return aar.train(corpus, text=corpora / "malayalam/lm.txt", preset="accurate", config=LONG)


def in_tamil_sounds(words):
    """A pronunciation list. Malayalam voices its stops where Tamil does, so Tamil's rules apply."""
    own, tamil = choose_rules("Malayalam"), choose_rules("Tamil")
    voicing = [rule for rule in tamil.rewrites if rule.split()[0] in ("k", "tx", "t", "p")]
    nearest = [f"{sound} -> {other}" for sound, other in AS_TAMIL.items()]
    rules = structs.replace(
        own,
        rewrites=[*own.rewrites, "tt -> tx", *voicing, *nearest],
        classes=own.classes | tamil.classes,
    )
    spelled = zip(sorted(words), map(Syllabifier(rules), sorted(words)), strict=True)
    return "".join(
        f"{word} {' . '.join(' '.join(part.sounds) for part in parts)}\n"
        for word, parts in spelled
        if parts
    )


def train_tamil(corpora, scratch, output):
    """Real Malayalam speech in Tamil's sounds and synthetic Tamil, then Tamil text alone."""
    real, text = real_rows(corpora / "malayalam"), read_sentences(corpora / TESTS["ta"] / "lm.txt")
    listed = scratch / "malayalam.txt"
    words = {word for _, _, said in real for word in normalise(said)}
    listed.write_text(in_tamil_sounds(words), encoding="utf-8")
    (rules := scratch / "tamil.yaml").write_text(TAMIL)
    tamil = Syllabifier(choose_rules("Tamil", str(rules)))
    readable = [" ".join(own) for own in text if 3 <= len(own) <= 7 and all(map(tamil, own))]
    corpus = write_manifest(
        scratch / "train.tsv", real + synthetic_rows(readable, 400, scratch, "ta")
    )
    options = {"language": str(rules), "pronunciations": listed, "preset": "accurate"}
    model = aar.train(corpus, config={"training": {"held_back": 0}}, **options)
    language = train_lm([text], [], model.lexicon, tamil, model.config.language_model)
    borrowed = [
        structs.replace(own, held_back_words=0, held_back_wer=None)
        for own in aar.load_model(output / "ml").tuned
    ]
    changes = {"lexicon": language.lexicon, "ngrams": language.ngrams, "tuned": borrowed}
    return replace(model, pronunciations=[], **changes).rounded()


TRAINERS = {"ml": train_malayalam, "en-spelling": train_english, "ta": train_tamil}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("names", nargs="*", default=list(TRAINERS), metavar="NAME")
    args = parser.parse_args()
    for name in args.names:
        with tempfile.TemporaryDirectory() as scratch:
            model = TRAINERS[name](args.corpora, Path(scratch), args.output).with_preset("standard")
        aar.save_model(model, args.output / name)
        for preset in (own.preset for own in model.tuned):
            for how, alone in (("by speaker", False), ("alone", True)):
                score = aar.score(args.corpora / TESTS[name], model, preset=preset, alone=alone)
                print(f"{name} {preset}, files {how}: WER {score.wer:.1%}, CER {score.cer:.1%}")


if __name__ == "__main__":
    main()
