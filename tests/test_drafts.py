"""The round trip: a draft in ELAN or Praat, its correction, and training again."""

import shutil
from pathlib import Path

import numpy as np
import pympi
import pytest
import soundfile
from conftest import NO_COPIES
from praatio import textgrid
from toy_speech import RATE, say, write_corpus

import aar
from aar.corpus.corpus import read_corpus
from aar.corpus.utterance import Draft
from aar.training.rounds import stretches_to_correct

SENTENCES = [["tiku", "sama", "mu"], ["solate", "kimo", "lika"], ["mosa", "kume", "tesomi"]]
TEXTS = [" ".join(words) for words in SENTENCES]
QUICK = NO_COPIES | {"weights": {"network": 0}}


@pytest.fixture
def talk(tmp_path):
    """A recording of three sentences, and their limits in ms."""
    parts, spans = [], []
    for number, words in enumerate(SENTENCES):
        start, samples = sum(map(len, parts)), say(words, 11, number)[0]
        spans.append((start * 1000 // RATE, (start + len(samples)) * 1000 // RATE))
        parts += [samples, 4e-4 * np.random.default_rng(0).standard_normal(2 * RATE)]
    (tmp_path / "in").mkdir()
    soundfile.write(path := tmp_path / "in" / "a <talk> 100%.wav", np.concatenate(parts), RATE)
    return path, spans


def texts_of(path, tier):
    return [row[2] for row in sorted(pympi.Eaf(path).get_annotation_data_for_tier(tier))]


def retype(path, old, new):
    text = path.read_text("utf-8")
    assert text.count(old) == 1
    path.write_text(text.replace(old, new), "utf-8")


def cut_in_elan(talk, tier="tx@Ana", participant="Ana"):
    audio, spans = talk
    eaf = pympi.Eaf()
    eaf.add_linked_file(str(audio), mimetype="audio/x-wav")
    eaf.add_tier(tier, part=participant)
    for span in spans:
        eaf.add_annotation(tier, *span, "")
    return eaf


def test_a_draft_has_sentences_words_and_confidences_and_finds_its_audio(talk, model_path, cli):
    audio, _ = talk
    out = audio.parent.parent / "drafts"
    assert cli("recognize", audio, "-m", model_path, "--format", "eaf", "-o", out).status == 0
    eaf = pympi.Eaf(path := out / f"{audio.stem}.eaf")
    assert texts_of(path, "sentences@S1") == [f"[draft] {text}" for text in TEXTS]
    assert " ".join(texts_of(path, "words@S1")) == " ".join(TEXTS)
    assert eaf.get_parameters_for_tier("words@S1")["PARENT_REF"] == "sentences@S1"
    assert [0 < float(text) <= 1 for text in texts_of(path, "confidences@S1")] == [True] * 9
    assert (out / eaf.media_descriptors[0]["RELATIVE_MEDIA_URL"]).samefile(audio)

    with pytest.raises(aar.AarError, match=r"3 sentences are still marked \[draft\]"):
        read_corpus(out)
    retype(path, f"[draft] {TEXTS[1]}", "solate kimo mu")
    corpus = read_corpus(out)
    assert [(u.audio, u.text) for u in corpus.utterances] == [(audio, "solate kimo mu")]
    assert [draft.text for draft in corpus.drafts] == [TEXTS[0], TEXTS[2]] and not corpus.faults
    assert all(draft.confidence > 0.5 for draft in corpus.drafts)


@pytest.mark.parametrize("form", ["eaf", "textgrid"])
@pytest.mark.parametrize("tiers", [(), ("words",)])
def test_no_guess_is_taken_as_truth(talk, model_path, cli, form, tiers):
    audio, _ = talk
    cli("recognize", audio, "-m", model_path, "--format", form, "-o", audio.parent)
    (path,) = (path for path in audio.parent.iterdir() if path != audio)
    retype(path, f"[draft] {TEXTS[0]}", TEXTS[0])
    retype(path, f"[draft] {TEXTS[1]}", f"mu [DRAFT] {TEXTS[1]}")
    assert [u.text for u in read_corpus(audio.parent, tiers=tiers).utterances] == TEXTS[:1]
    retype(path, f"[draft] {TEXTS[2]}", "")  # its words are still there, under no mark
    assert [u.text for u in read_corpus(audio.parent).utterances] == TEXTS[:1]


def test_an_untouched_draft_hides_no_other_transcript(talk, model_path, cli):
    audio, _ = talk
    for form in ("textgrid", "eaf"):
        cli("recognize", audio, "-m", model_path, "--format", form, "-o", audio.parent)
    audio.with_suffix(".txt").write_text("mu ta")
    assert [utterance.text for utterance in read_corpus(audio.parent).utterances] == ["mu ta"]
    retype(audio.with_suffix(".eaf"), f"[draft] {TEXTS[0]}", "kimo mu")
    assert [utterance.text for utterance in read_corpus(audio.parent).utterances] == ["kimo mu"]


def test_the_mark_holds_in_a_table_and_align_ignores_it(talk, model):
    audio, _ = talk
    rows = f"path\ttext\n{audio.name}\t[draft] mu\n{audio.name}\tta\n"
    (table := audio.with_name("list.tsv")).write_text(rows)
    assert [utterance.text for utterance in read_corpus(table).utterances] == ["ta"]
    aar.draft(audio, draft := audio.with_suffix(".eaf"), model)
    assert aar.align(audio, draft, model).text == " ".join(TEXTS)


def test_only_empty_segments_are_filled_and_all_else_is_kept(talk, recognizer, tmp_path):
    (audio, spans), eaf = talk, cut_in_elan(talk)
    eaf.remove_annotation("tx@Ana", spans[0][0] + 1)
    eaf.add_annotation("tx@Ana", *spans[0], "what <she> typed")
    eaf.add_linguistic_type("under", "Symbolic_Association", timealignable=False)
    eaf.add_tier("ft@Ana", "under", "tx@Ana", part="Ana", ann="Bo")
    eaf.add_ref_annotation("ft@Ana", "tx@Ana", spans[1][0] + 1, "")
    eaf.add_tier("gestures")
    eaf.add_annotation("gestures", *spans[2], "")
    eaf.add_property("project", "village")
    eaf.to_file(original := audio.with_suffix(".eaf"))
    before = original.read_bytes()

    aar.draft(audio, copy := tmp_path / "copy.eaf", recognizer)
    old, new = pympi.Eaf(original), pympi.Eaf(copy)
    assert texts_of(copy, "tx@Ana") == ["what <she> typed", *(f"[draft] {t}" for t in TEXTS[1:])]
    assert [row[:2] for row in sorted(new.get_annotation_data_for_tier("tx@Ana"))] == spans
    for tier in ("ft@Ana", "gestures", "default"):
        assert new.tiers[tier][:3] == old.tiers[tier][:3]
    assert new.media_descriptors == old.media_descriptors and original.read_bytes() == before
    assert ("project", "village") in new.properties
    words = new.get_annotation_data_for_tier("words@Ana")
    assert len(words) == 6 and spans[1][0] < words[0][0] < words[-1][1] < spans[2][1]


def test_a_dependent_tier_gets_annotations_and_the_time_origin_is_heeded(talk, recognizer):
    audio, spans = talk
    eaf = pympi.Eaf()
    eaf.add_linked_file("old name.wav", mimetype="audio/x-wav", time_origin=str(spans[1][0]))
    eaf.add_linguistic_type("under", "Symbolic_Association", timealignable=False)
    eaf.add_tier("ref")
    for tier in ("ft", "tx"):
        eaf.add_tier(tier, "under", "ref")
    for number, (start, end) in enumerate(spans[1:]):
        eaf.add_annotation("ref", start - spans[1][0], end - spans[1][0], f"story_00{number}")
    eaf.to_file(path := audio.with_suffix(".eaf"))
    aar.draft(audio, path, recognizer, overwrite=True)
    assert texts_of(path, "tx") == [f"[draft] {text}" for text in TEXTS[1:]]
    assert not texts_of(path, "ft")
    retype(path, f"[draft] {TEXTS[1]}", TEXTS[1])
    assert [round(1000 * u.span[0]) for u in read_corpus(audio.parent).utterances] == [spans[1][0]]
    with pytest.raises(aar.AarError, match="no tier is named `text`"):
        aar.draft(audio, path, recognizer, tier="text", overwrite=True)


def test_drafting_again_replaces_only_untouched_drafts(talk, recognizer):
    audio, _ = talk
    aar.draft(audio, path := audio.with_suffix(".eaf"), recognizer)
    with pytest.raises(aar.AarError, match="exists"):
        aar.draft(audio, path, recognizer)
    retype(path, f"[draft] {TEXTS[0]}", "corrected")
    retype(path, f"[draft] {TEXTS[1]}", "[draft] half corrected")
    path.write_text(path.read_text("utf-8").replace("kume", "ta"), "utf-8")  # an older model's
    aar.draft(audio, path, recognizer, overwrite=True)
    expected = ["corrected", "[draft] half corrected", f"[draft] {TEXTS[2]}"]
    assert texts_of(path, "sentences@S1") == expected
    assert " ".join(texts_of(path, "words@S1")) == " ".join(TEXTS)
    assert len(texts_of(path, "confidences@S1")) == 9 and len(pympi.Eaf(path).timeslots) == 42


def test_a_file_that_is_saved_during_recognition_is_left_alone(talk, recognizer, monkeypatch):
    cut_in_elan(talk).to_file(path := talk[0].with_suffix(".eaf"))
    recognize_all = recognizer.recognize_all

    def slowly(*arguments, **options):
        path.write_text("saved in ELAN")
        return recognize_all(*arguments, **options)

    monkeypatch.setattr(recognizer, "recognize_all", slowly)
    with pytest.raises(aar.AarError, match="saved meanwhile"):
        aar.draft(talk[0], path, recognizer, overwrite=True)
    assert path.read_text() == "saved in ELAN"


def test_rounds_keep_their_held_back_speech_and_are_compared(tmp_path, talk, cli, test_corpus):
    first, more = write_corpus(tmp_path / "a", range(4), 7), tmp_path / "b"
    write_corpus(more, range(4, 7), 7, seed=2)
    shutil.copytree(test_corpus.parent / "s8", more / "s8")
    old = aar.train(first, tmp_path / "m", config=QUICK)
    aar.draft(talk[0], talk[0].with_suffix(".eaf"), old)
    (settings := tmp_path / "quick.yaml").write_text(str(QUICK))
    options = ["-o", tmp_path / "m", "--overwrite", "--test", more / "s8", "--config", settings]
    run = cli("train", first, more, talk[0].parent, *options)
    new = aar.load_model(tmp_path / "m")
    assert len(old.held_out.dev) and set(new.held_out.dev) == set(old.held_out.dev)
    assert new.summary.recordings + new.summary.left_out == 49  # no draft, and no test
    assert f"words (was {old.tuning.held_back_wer:.1%}); test WER" in run.out
    assert run.out.endswith(f"(was {aar.score(more / 's8', old).wer:.1%})\n")
    assert new.summary.test_wer == aar.score(more / "s8", new).wer
    assert "Correct next: " + talk[0].name in run.err
    assert talk[0].name in (tmp_path / "m.to-correct.tsv").read_text()


def test_the_least_sure_stretches_come_first_but_not_hopeless_ones():
    rated = {0: 0.9, 10: 0.8, 70: 0.5, 80: 0.6, 130: 0.05, 190: 0.7}
    drafts = [Draft("a", (start, start + 5), "mu ta", value) for start, value in rated.items()]
    ranked = [(stretch.start, stretch.end) for _, stretch in stretches_to_correct(drafts)]
    assert ranked == [(70, 85), (190, 195), (0, 15)]


def test_a_corpus_is_aligned_with_phones_past_a_bad_file(talk, model_path, cli, tmp_path):
    audio, spans = talk
    rows = [f"{audio}\t{a / 1000}\t{b / 1000}\t{t}" for (a, b), t in zip(spans, TEXTS, strict=True)]
    rows += [f"{audio}\t0\t{spans[0][1] / 1000}\t{TEXTS[0]}", "gone.wav\t0\t1\tmu"]
    (table := audio.with_name("list.tsv")).write_text("\n".join(["path\tstart\tend\ttext", *rows]))
    run = cli("align", table, "-m", model_path, "-o", out := tmp_path / "out")
    assert run.status == 1 and "gone.wav" in run.err
    assert len(list(out.iterdir())) == 2  # the second holds the speech that overlaps
    grid = textgrid.openTextgrid(out / f"{audio.stem}.TextGrid", includeEmptyIntervals=False)
    assert "".join(e.label for e in grid.getTier("phones").entries) == "".join(TEXTS).replace(
        " ", ""
    )
    starts = [spans[n][0] / 1000 + t[0] for n, w in enumerate(SENTENCES) for t in say(w, 11, n)[1]]
    assert [e.start for e in grid.getTier("words").entries] == pytest.approx(starts, abs=0.08)
    assert {e.start for e in grid.getTier("syllables").entries} < {
        e.start for e in grid.getTier("phones").entries
    }


def test_aligning_a_corpus_never_replaces_its_transcripts(talk, model, model_path, cli):
    audio, _ = talk
    audio.with_suffix(".txt").write_text("\n".join(TEXTS))
    faults = aar.align_corpus(audio.parent, audio.parent, model, format="txt", overwrite=True)
    assert "one of the inputs" in faults[0]
    assert "either AUDIO and its TEXT" in cli("align", audio.parent, "-m", model_path).err


def test_segment_takes_many_files(talk, wav, cli, tmp_path):
    assert "add -o DIR" in cli("segment", talk[0], wav).err
    run = cli("segment", talk[0], tmp_path / "gone.wav", wav, "-o", out := tmp_path / "out")
    assert run.status == 1 and (out / "said.txt").read_text() == cli("segment", wav).out
    assert (out / "in" / Path(talk[0].name).with_suffix(".txt")).exists()
