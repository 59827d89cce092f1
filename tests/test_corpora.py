"""Corpus layouts, annotations, audio containers and `aar check`."""

import json
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr
from conftest import SAID
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid
from toy_speech import RATE, WORDS, say

import aar
from aar.corpus.corpus import read_corpus
from aar.files.audio import Excerpt, read_header, read_samples


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


@pytest.mark.parametrize(
    ("files", "audio", "speaker"),
    [
        (
            {"train.tsv": "client_id\tpath\tsentence\nx\ta.mp3\tone two", "test.tsv": ""},
            "clips/a.mp3",
            "x",
        ),
        ({"line_index_female.tsv": "taf_01_7\tone two\n"}, "wavs/taf_01_7.wav", "taf_01"),
        ({"asr/utt_spk_text.tsv": "0a1\tx\tone two\n"}, "asr/data/0a/0a1.flac", "x"),
        (
            {"list.json": '[\n {\n  "audio": {"path": "a.wav"},\n  "text": "one two"\n }\n]'},
            "a.wav",
            "",
        ),
        ({"metadata.csv": "a|1 2|one two\n"}, "wavs/a.wav", ""),
        (
            {
                "list.jsonl": '\n{"audio_filepath": "a.wav", "duration": 2, '
                '"Text": "one two", "speaker": 7}'
            },
            "a.wav",
            "7",
        ),
        (
            {"wav.scp": "u1  my audio/a.wav\r\n", "text": "u1 one two\r\n", "utt2spk": "u1\tx"},
            "my audio/a.wav",
            "x",
        ),
        (
            {
                "train.tsv": '7\t12.wav\t"One two.\tone two\to n e |\t900\tMALE',
                "audio/dev/12.wav": "",
            },
            "audio/train/12.wav",
            "",
        ),
        (
            {
                f"data/{part}/metadata.csv": "file_name,text\na.wav,one two"
                for part in ("test", "train")
            },
            "data/train/a.wav",
            "",
        ),
        (
            {
                "metadata.csv": "file_name,text\ntest/a.wav,no\ntrain/a.wav,one two",
                "notes.json": "",
            },
            "train/a.wav",
            "",
        ),
        (
            {"a.csv": "path,text,speaker\nn\u00e9/\u00e9.WAV,one two,e\u0301"},
            "ne\u0301/e\u0301.wav",
            "\u00e9",
        ),
        ({"train/wav.scp": "u e\u0301.wav", "train/text": "u one two"}, "train/\u00e9.wav", ""),
    ],
)
def test_published_layouts(tmp_path, files, audio, speaker):
    corpus = read_corpus(lay_out(tmp_path, files | {audio: ""}))
    assert [(u.source, u.speaker, u.text) for u in corpus.utterances] == [
        (tmp_path / audio, speaker, "one two")
    ]
    assert not corpus.faults


def test_kaldi_segments_are_used_and_commands_are_never_run(tmp_path):
    files = {
        "wav.scp": f"r1 a.wav\nr2 touch {tmp_path}/ran |\n",
        "segments": "u1 r1 0.5 2\nu2 r2 0 1\nu3 r1 2 3\nu4 r1 two 3\n",
        "text": "u1 one\nu2 two\nu4 four\n",
        "a.wav": "",
    }
    corpus = read_corpus(lay_out(tmp_path, files))
    assert [u.source for u in corpus.utterances] == [Excerpt(tmp_path / "a.wav", 0.5, 2)]
    assert [fault.split("`")[1] for fault in corpus.faults] == ["r2", "u4", "u3"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("entry", "files", "channel"),
    [
        ("flac -c -d -s a.wav |", {}, None),
        ("/opt/sox -t wav 'a.wav' -r 16k -b 16 -t wav - remix 2 gain -3 2>/dev/null |", {}, 2),
        ("$ROOT/sph2pipe -f wav -p -c 2 a.wav |", {"segments": "u u 0 1 0"}, 2),
        ("ffmpeg -v 8 -i a.wav -af 'pan=mono|c0=c1' -ar 16000 -f wav pipe:1 |", {}, 2),
        ("cat a.wav | sox - -c1 -t wav - |", {"segments": "u u 0 1 0"}, None),
        ("a.wav", {"segments": "u u 0 1 1"}, 2),
        ("a.wav", {"reco2file_and_channel": "u call B"}, 2),
        ("mono.wav", {"reco2file_and_channel": "u call B"}, None),
    ],
)
def test_kaldi_names_a_file_and_its_channel(tmp_path, entry, files, channel):
    soundfile.write(tmp_path / "a.wav", np.zeros((RATE, 2)), RATE)
    soundfile.write(tmp_path / "mono.wav", np.zeros(RATE), RATE)
    lay_out(tmp_path, files | {"wav.scp": f"u {entry}", "text": "u mu <unk> !SIL"})
    (only,) = read_corpus(tmp_path).utterances
    assert (only.audio.is_file(), only.channel, only.text) == (True, channel, "mu <unk> !SIL")


@pytest.mark.parametrize(
    "command",
    [
        "sox a.wav -t wav - speed 0.9",
        "sox a.wav -t wav - rate 8k trim 1 2",
        "sox -r 8000 a.wav -t wav -",
        "sox a.wav b.wav -t wav -",
        "flac -cd --skip=100 a.flac",
        "flac -cd a.flac; flac -cd b.flac",
        "sph2pipe -t 1:2 a.sph",
        "ffmpeg -ss 3 -i a.wav -f wav -",
        "ffmpeg -i a.wav -af atempo=2 -f wav -",
        "cat a.wav | wav-reverberate - -",
        "sox 'a.wav",
        "",
    ],
)
def test_a_command_that_changes_the_audio_is_refused(tmp_path, command):
    with pytest.raises(aar.AarError, match="`u` is a command, which is never run"):
        read_corpus(lay_out(tmp_path, {"wav.scp": f"u {command} |", "text": "u mu"}))


def read_rows(folder, rows):
    soundfile.write(folder / "a.wav", np.zeros((4 * RATE, 2)), RATE)
    if not isinstance(rows, str):
        rows = "\n".join(json.dumps({"path": "a.wav", "text": "mu"} | row) for row in rows)
    return read_corpus(lay_out(folder, {"list": rows}) / "list")


def test_an_offset_or_a_duration_may_stand_alone(tmp_path):
    rows = [{"offset": 1}, {"offset": 3, "duration": None}, {"duration": 2}, {"duration": 3.98}]
    spans = [u.span for u in read_rows(tmp_path, rows).utterances]
    assert spans == [(1, 4), (3, 4), (0, 2), None]


def test_an_empty_time_in_a_table_is_named(tmp_path):
    table = "path,start,end,text\na,,1,mu\na,1,,mu\na,,,mu\na,nan,2,mu\na,0:02.5,00:00:03,mu"
    corpus = read_rows(tmp_path, table)
    assert [u.span for u in corpus.utterances] == [(2.5, 3)]
    assert [fault.split("line ")[1][0] for fault in corpus.faults] == list("2345")


@pytest.mark.parametrize(
    ("rows", "channels", "warnings"),
    [
        ([{"channel": 0}, {"channel": [1]}, {"channel": [0, 1]}], [1, 2, None], 0),
        ([{"channel": 1, "recording_id": "a"}], [2], 0),
        ("path,channel,text\na,1,mu\na,2,mu\na,,mu", [1, 2, None], 0),
        ("path,channel,text\na,B,mu\na,Left,mu", [2, 1], 0),
        ("path,channel,text\na,1,mu", [1], 1),
        ("path,channel,text\na,Radio Nova,mu", [None], 1),
    ],
)
def test_a_manifest_names_channels(tmp_path, rows, channels, warnings):
    corpus = read_rows(tmp_path, rows)
    assert [u.channel for u in corpus.utterances] == channels and len(corpus.warnings) == warnings


def grid_text(folder, tiers, form="long_textgrid"):
    grid = textgrid.Textgrid()
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, 999))
    grid.save(folder / "saved", form, includeBlankSpaces=True)
    return (folder / "saved").read_text(encoding="utf-8")


ELAN = """<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT>
<TIME_ORDER>{slots}</TIME_ORDER>
<TIER TIER_ID="A">{first}{second}</TIER><TIER TIER_ID="English" PARENT_REF="A"><ANNOTATION>
<REF_ANNOTATION ANNOTATION_REF="a1"><ANNOTATION_VALUE>no</ANNOTATION_VALUE></REF_ANNOTATION>
</ANNOTATION></TIER></ANNOTATION_DOCUMENT>""".format(
    slots="".join(
        f'<TIME_SLOT TIME_SLOT_ID="t{n}" TIME_VALUE="{ms}"/>'
        for n, ms in enumerate([500, 2000, 61000, 63250])
    ),
    **{
        key: f'<ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="t{n}" TIME_SLOT_REF2="t{n + 1}">'
        f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
        for key, n, text in (("first", 0, "one &amp; two"), ("second", 2, "ta mu"))
    },
)
SENTENCES = [(0.5, 2.0, "one & two"), (61.0, 63.25, "ta mu")]


@pytest.mark.parametrize(
    "encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")]
)
@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.srt",
            "1\n00:00:00,500 --> 00:00:02,000\n<i>one</i> &\ntwo\n\n"
            "2\n00:01:01,000 --> 00:01:03,250\n{\\an8}ta mu",
        ),
        (
            "a.VTT",
            "WEBVTT\n\nNOTE x\n\nc1\n00:00.500 --> 00:02.000 line:0\n<v Ann>one &amp; two\n\n"
            "01:01.000 --> 01:03.250\nta mu\n",
        ),
        ("a.txt", "0.500000\t2.000000\tone & two\n\\\t100\t900\n61,0\t63,25\tta mu\n"),
        ("a.lab", "0 5000000 sil\n5000000 20000000 one & two\n610000000 632500000 ta mu\n"),
        ("a.txt", 'My labels\nstart,end,text\n"0.5","2.0","one & two"\n6.1e1,63.25,ta mu\n'),
        ("a.txt", "0,5;2,0;one & two\n;;\n61;63,25;ta mu\n"),
        ("a.eaf", ELAN),
        ("a.TextGrid", "long_textgrid"),
        ("a.textgrid", "short_textgrid"),
    ],
)
def test_sentence_intervals_in_every_format(tmp_path, name, content, encode):
    if content.endswith("textgrid"):
        other = [(0.5, 2.0, "un et deux"), (61.0, 63.25, "x y")]
        content = grid_text(
            tmp_path, {"French": other, "phones": [(3, 4, "p")], "text": SENTENCES}, content
        )
    corpus = read_corpus(lay_out(tmp_path, {"a.wav": "", name: encode(content)}))
    assert [(*np.round(u.span, 6), u.text.strip()) for u in corpus.utterances] == SENTENCES


@pytest.mark.parametrize(
    "files",
    [
        {"a.lab": "1.0\t1.4\tsama\n1.4\t1.8\ttiku\n3.0\t3.2\tmu\n"},
        {"a.lab": "1.0\t1.2\tsa-\n1.2\t1.4\tma\n1.4\t1.6\tti\n1.6\t1.8\t-ku\n3.0\t3.2\tmu\n"},
        {
            "a.lab": "1.0\t1.2\tsa\n1.2\t1.4\tma\n1.4\t1.6\tti\n1.6\t1.8\tku\n3.0\t3.2\tmu\n",
            "a.txt": "Sama tiku, mu.",
        },
    ],
)
def test_word_and_syllable_intervals_become_timed_words(tmp_path, files):
    first, second = read_corpus(lay_out(tmp_path, files | {"a.wav": ""})).utterances
    assert (first.text, second.text) == ("sama tiku", "mu")
    np.testing.assert_allclose(np.add(first.word_times, first.span[0]), [[1, 1.4], [1.4, 1.8]])


def test_a_transcript_that_opens_with_numerals_is_not_taken_for_labels(tmp_path):
    (only,) = read_corpus(
        lay_out(tmp_path, {"a.wav": "", "a.txt": "12 25 is the score"})
    ).utterances
    assert (only.text, only.span) == ("12 25 is the score", None)


def test_a_label_without_its_times_is_named(tmp_path):
    with pytest.raises(aar.AarError, match="line 2 has no start and end"):
        read_corpus(lay_out(tmp_path, {"a.wav": "", "a.txt": "0.5\t1\tmu\nn/a\t2\tta\n2\t3\tmu"}))


def test_training_from_word_intervals_names_bad_intervals_and_keeps_the_rest(
    tmp_path, cli, test_corpus
):
    for speaker in range(3):
        random, parts, intervals = np.random.default_rng(speaker), [], []
        for seed in range(25):
            words = random.choice(WORDS, 5).tolist()
            samples, times = say(words, speaker, seed)
            start = sum(map(len, parts)) / RATE
            intervals += [
                (round(start + a, 3), round(start + b, 3), word)
                for (a, b), word in zip(times, words, strict=True)
            ]
            parts.append(samples)
        soundfile.write(tmp_path / f"{speaker}.wav", np.concatenate(parts), RATE)
        text = grid_text(tmp_path, {"words": [*intervals, (500, 501, "mu"), (600, 601.5, "ta")]})
        (tmp_path / f"{speaker}.TextGrid").write_text(text.replace("601.5", "590", 1))
    run = cli("train", tmp_path, "-o", tmp_path / "model")
    assert (
        "0.TextGrid: the interval 600 to 590 s" in run.err
        and "0.wav (499.80 to 501.20 s)" in run.err
    )
    assert "Round" not in run.err and aar.score(test_corpus, tmp_path / "model").wer < 0.1


@pytest.mark.parametrize(
    "name", ["a.srt", "a.lab", "a.eaf", "a.TextGrid", "a.jsonl", "a.tsv", "segments"]
)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 999), st.integers(0, 9), st.sampled_from([*'"\n\t -:.{<9', "", "nan"])
        ),
        max_size=4,
    )
)
def test_mangled_files_give_a_result_or_a_clear_error(tmp_path_factory, name, edits):
    folder = tmp_path_factory.getbasetemp() / f"mangled-{name}"
    folder.mkdir(exist_ok=True)
    text = {
        "a.srt": "1\n00:00:00,500 --> 00:00:02,000\nsama\n\n2\n00:00:02,000 --> 00:00:03,000\nmu\n",
        "a.lab": "0 5000000 sa-\n5000000 9000000 ma\n",
        "a.eaf": ELAN,
        "a.jsonl": '{"path": "a.wav", "text": "mu", "start": 0, "end": 1}\n' * 2,
        "a.tsv": "a\tx\tsama mu\na.wav\tx\tta\n",
        "segments": "u r 0 1\nv r 1 -1\n",
    }.get(name) or grid_text(folder, {"text": SENTENCES})
    for place, length, new in edits:
        text = text[: place % len(text)] + new + text[place % len(text) + length :] or " "
    soundfile.write(folder / "a.wav", np.zeros(4 * RATE), RATE)
    lay_out(
        folder,
        {name: text} | ({"wav.scp": "r a.wav", "text": "u mu\nv ta"} if name == "segments" else {}),
    )
    try:
        lines = aar.check(folder, jobs=1).faults
    except aar.AarError as error:
        lines = [str(error)]
    assert all(str(folder) in line and "\n" not in line for line in lines)


def encode(path, samples, codec, rate, video=False):
    with av.open(str(path), "w") as container:
        picture = container.add_stream("mpeg4", 5, width=16, height=16) if video else None
        stream = container.add_stream(codec, rate, layout="mono")
        if picture:
            container.mux([*picture.encode(av.VideoFrame(16, 16, "yuv420p")), *picture.encode()])
        frame = av.AudioFrame.from_ndarray(soxr.resample(samples, RATE, rate)[None], "flt", "mono")
        frame.rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode()])


@pytest.mark.parametrize(
    "name", ["a.m4a", "a.webm", "a.mp4", "a.mp3", "a.ogg", "a.opus", "a.sph", "a.flac"]
)
def test_every_container_gives_the_words_and_exact_excerpts(tmp_path, recognizer, name):
    path, samples = tmp_path / name, say(SAID, speaker=11)[0]
    if path.suffix in (".m4a", ".webm", ".mp4"):
        encode(
            path, samples, "libopus" if name == "a.webm" else "aac", 48000, video=name == "a.mp4"
        )
    else:
        form, subtype = {".sph": ("NIST", None), ".opus": ("OGG", "OPUS")}.get(
            path.suffix, (None, None)
        )
        soundfile.write(path, samples, RATE, subtype, format=form)
    assert read_header(path)[0] == pytest.approx(len(samples) / RATE, abs=0.1)
    assert recognizer.recognize(path).text.split() == SAID
    part, whole = read_samples(Excerpt(path, 1.5, 2.25), RATE), read_samples(path, RATE)
    vad = [x.reshape(-1, 400).std(axis=1) for x in (part, whole[24000:36000])]
    assert np.corrcoef(*vad)[0, 1] > 0.95


def test_a_playlist_is_not_followed(tmp_path, wav):
    (tmp_path / "list.m4a").write_text(f"ffconcat version 1.0\nfile {wav.name}\n")
    with pytest.raises(aar.AarError, match="not readable audio"):
        read_header(tmp_path / "list.m4a")


def test_a_wav_of_a_width_that_nothing_decodes_is_refused(wav):
    data = wav.read_bytes()
    wav.write_bytes(data[:32] + bytes([5, 0, 36, 0]) + data[36:])
    with pytest.raises(aar.AarError, match=r"said\.wav: not readable audio"):
        read_samples(wav, RATE)


def telephone(samples):
    return soxr.resample(soxr.resample(samples, RATE, 8000), 8000, RATE)


def test_check_names_each_fault(cli, corpus, tmp_path):
    folder, speech = Path(shutil.copytree(corpus.parent, tmp_path / "corpus")), say(SAID)[0]
    assert cli("check", folder).status == 0
    cases = {
        "clipped": ((30 * speech).clip(-1, 1), " ".join(SAID), "clipped"),
        "phone": (telephone(speech), " ".join(SAID), "telephone-band"),
        "crowded": (speech[:800], "sama " * 10, "far too little"),
        "sparse": (np.tile(speech, 30), "mu ta mu", "far too much"),
        "foreign": (speech, "தமிழ்", "not in Latin script"),
        "numerals": (speech, "12 25", "a numeral"),
        "untexted": (speech, None, "no transcript"),
        "unheard1": (None, "mu", "no audio"),
    }
    for name, (samples, text, _) in cases.items():
        if samples is not None:
            soundfile.write(folder / f"s0/{name}.wav", samples, RATE)
        if text:
            (folder / f"s0/{name}.txt").write_text(text)
    run = cli("check", folder)
    assert run.status == 1 and "98 usable recordings" in run.out and "8 speakers" in run.out
    for name, (_, _, cause) in cases.items():
        assert [cause in line for line in run.out.splitlines() if f"s0/{name}." in line] == [True]


def test_a_telephone_model_hears_full_audio_as_telephone_audio(cli, corpus, tmp_path, wav):
    folder = Path(shutil.copytree(corpus.parent, tmp_path / "corpus"))
    for path in folder.glob("*/*.wav"):
        soundfile.write(path, telephone(soundfile.read(path)[0]), RATE)
    assert "telephone-band" in cli("train", folder, "-o", tmp_path / "model").err
    run = cli("recognize", wav, "--model", tmp_path / "model", "--format", "json")
    assert json.loads(run.out)["text"].split() == SAID and "warning" not in run.err
