"""Annotation formats as their own programs mean them, and the choice of tiers and channels."""

import numpy as np
import pytest
import soundfile
from test_corpora import grid_text, lay_out

from aar import AarError
from aar.corpus.corpus import read_corpus
from aar.corpus.transcripts import read_transcript

TYPES = """<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="top"/>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="listed" CONTROLLED_VOCABULARY_REF="v"/>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="same" CONSTRAINTS="Symbolic_Association"/>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="cut" CONSTRAINTS="Symbolic_Subdivision"/>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="morph" CONSTRAINTS="Symbolic_Subdivision"/>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="timed" CONSTRAINTS="Time_Subdivision"/>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="inside" CONSTRAINTS="Included_In"/>"""
SAID = [(0, 2, "mala kito"), (3, 5, "pelo nami")]
REPLIES = [(6, 8, "ruka tomi"), (9, 11, "sola nipe")]
IDS = [(0, 2, "story_001"), (3, 5, "story_002")]


def tier(name, entries, kind="top", parent="", who=""):
    return name, entries, kind, parent, who


def eaf(*tiers, header=""):
    """An entry is (start, end, text), where a string names an unaligned slot, or else
    (number of the parent's entry, text), with perhaps the number of the sibling before it."""
    slots, body = {}, ""
    for name, entries, kind, parent, who in tiers:
        body += f'<TIER TIER_ID="{name}" LINGUISTIC_TYPE_REF="{kind}" PARTICIPANT="{who}"'
        body += f' PARENT_REF="{parent}">' if parent else ">"
        for number, entry in enumerate(entries):
            if kind in ("same", "cut", "morph"):
                tag, text = "REF_ANNOTATION", entry[1]
                links = f'ANNOTATION_REF="{parent}{entry[0]}"'
                links += f' PREVIOUS_ANNOTATION="{name}{entry[2]}"' if entry[2:] else ""
            else:
                tag, text = "ALIGNABLE_ANNOTATION", entry[2]
                links = f'TIME_SLOT_REF1="t{entry[0]}" TIME_SLOT_REF2="t{entry[1]}"'
                for time in entry[:2]:
                    slots[time] = "" if isinstance(time, str) else f'TIME_VALUE="{time * 1e3:.0f}"'
            body += f'<ANNOTATION><{tag} ANNOTATION_ID="{name}{number}" {links}>'
            body += f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></{tag}></ANNOTATION>"
        body += "</TIER>"
    order = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{t}" {value}/>' for t, value in slots.items())
    return (
        f"<ANNOTATION_DOCUMENT><HEADER>{header}</HEADER><TIME_ORDER>{order}</TIME_ORDER>"
        f"{body}{TYPES}</ANNOTATION_DOCUMENT>"
    )


def medium(name, origin=0):
    kind = "audio/x-wav" if name.endswith("wav") else "video/mp4"
    url = f"file:///x/{name}"
    return f'<MEDIA_DESCRIPTOR MEDIA_URL="{url}" MIME_TYPE="{kind}" TIME_ORIGIN="{origin}"/>'


def read(folder, name, content, **options):
    audio = {} if (folder / "a.wav").exists() else {"a.wav": ""}
    return read_corpus(lay_out(folder, {name: content} | audio), **options)


def read_grid(folder, tiers, /, **options):
    return read(folder, "a.TextGrid", grid_text(folder, tiers), **options)


def timed(corpus):
    return [(*np.round(u.span, 3).tolist(), u.text) for u in corpus.utterances]


def texts(corpus):
    return [utterance.text for utterance in corpus.utterances]


SAME = [(0, "mala kito"), (1, "pelo nami")]
OTHER = [(0, "the dog"), (1, "it ran")]
WORDS = [(0, "kito", 1), (0, "mala"), (1, "pelo"), (1, "nami", 2)]


@pytest.mark.parametrize(
    "tiers",
    [
        [
            tier("ref@A", IDS),
            tier("ft@A", OTHER, "same", "ref@A"),
            tier("tx@A", SAME, "same", "ref@A"),
        ],
        [
            tier("utterance", IDS),
            tier("English", OTHER, "same", "utterance"),
            tier("Kuni", SAME, "same", "utterance"),
        ],
        [tier("Kuni", SAID, "inside", "part"), tier("part", [(0, 9, "")])],
        [
            tier("n", IDS),
            tier("b", OTHER, "same", "n"),
            tier("a", SAME, "same", "n"),
            tier("words", WORDS[:2], "cut", "a"),
        ],
        [
            tier("A_phrase-segnum-en", [(0, 2, "1.1"), (3, 5, "1.2")]),
            tier("A_phrase-gls-en", OTHER, "same", "A_phrase-segnum-en"),
            tier("A_word-txt-mor", WORDS, "cut", "A_phrase-segnum-en"),
            tier("A_morph-txt-mor", [(0, "ki"), (0, "-to", 0)], "cut", "A_word-txt-mor"),
        ],
        [
            tier("n", IDS),
            tier("Kuni", WORDS, "cut", "n"),
            tier("old orthography", [(0, "qui")], "morph", "Kuni"),
        ],
        [
            tier("n", IDS),
            tier(
                "w",
                [(0, "x", "mala"), ("x", 2, "kito"), ("y", 5, "nami"), (3, "y", "pelo")],
                "timed",
                "n",
            ),
        ],
        [tier("Ana", SAID), tier("code", [(6, 8, "points left")], "listed")],
        [tier("Gestik", REPLIES), tier("Phonsavan", SAID), tier("what", OTHER, "same", "Gestik")],
        [tier("text", SAID, who="Ana"), tier("body", REPLIES, who="Ana")],
        [tier("Ana", SAID, who="Ana"), tier("Bo", [(0, 2, "the dog"), (3, 5, "it ran")], who="Bo")],
        [tier("IPA", SAID), tier("notes", REPLIES)],
        [tier("GE", SAID)],
    ],
)
def test_elan_gives_the_speech_whichever_tier_holds_it(tmp_path, tiers):
    corpus = read(tmp_path, "a.eaf", eaf(*tiers))
    assert timed(corpus) == SAID and not corpus.faults
    assert all(f"`{name}`" in "\n".join(corpus.tiers) for name, *_ in tiers)


@pytest.mark.parametrize(
    "tiers",
    [
        [tier("ref", IDS)],
        [tier("ref", IDS), tier("tx", [], "same", "ref"), tier("English", OTHER, "same", "ref")],
    ],
)
def test_a_file_that_is_not_yet_transcribed_is_not_trained_on(tmp_path, tiers):
    with pytest.raises(AarError, match=r"a\.eaf: no tier is used.*`ref` \(ids\).*--tier"):
        read(tmp_path, "a.eaf", eaf(*tiers))


def test_words_with_tone_numbers_are_not_ids(tmp_path):
    words = [(0, 2, "ma55"), (3, 5, "ma35"), (6, 8, "ma21")]
    assert timed(read_grid(tmp_path, {"word": words})) == words


@pytest.mark.parametrize(
    ("header", "start"),
    [
        (medium("a.mp4", 9000) + medium("A.wav", 4000), 4),
        (medium("b.wav", 9000) + medium("a.mp4", 1500), 1.5),
        (medium("film.mp4", 9000) + medium("old%20name.wav", 250), 0.25),
    ],
)
def test_the_time_origin_is_that_of_the_matching_medium(tmp_path, header, start):
    corpus = read(tmp_path, "a.eaf", eaf(tier("tx", SAID), header=header))
    assert corpus.utterances[0].span == (start, start + 2)


def test_an_elan_file_finds_the_audio_that_it_links(tmp_path):
    content = eaf(tier("tx", SAID), header=medium("film.mp4", 9000) + medium("a.wav"))
    corpus = read(lay_out(tmp_path, {"film.mp4": ""}), "story.eaf", content)
    assert timed(corpus) == SAID and not corpus.faults and "film.mp4" in corpus.warnings[0]


def test_unaligned_slots_lose_no_word_and_an_untimed_one_is_named(tmp_path):
    words = [(1, 1.5, "mala"), (1.5, "x", "ki"), ("x", 2, "su"), (2, 2.4, "pelo"), (5, "y", "ta")]
    corpus = read(tmp_path, "a.eaf", eaf(tier("words", words)))
    assert texts(corpus) == ["mala ki su pelo"]
    assert ['"ta" on tier `words` has no time' in fault for fault in corpus.faults] == [True]


def test_participants_are_speakers_and_overlap_is_named(tmp_path):
    ana = [(0, 6, "mala kito"), (7, 9, "pelo nami")]
    bo = [(4, 5.5, "ruka tomi"), (10, 12, "sola nipe")]
    corpus = read(tmp_path, "a.eaf", eaf(tier("1", ana, who="Ana"), tier("2", bo, who="Bo")))
    assert [(u.speaker, u.span[0]) for u in corpus.utterances] == [
        ("Ana", 0),
        ("Ana", 7),
        ("Bo", 10),
    ]
    part, lost = corpus.warnings
    assert "`1` at 0.00 s is used" in part and "`2` at 4.00 s is left out" in lost


@pytest.mark.parametrize(
    ("tiers", "speakers"),
    [
        ({"Asha": SAID, "Bina": REPLIES}, 2),
        ({"text": SAID, "Interviewer": REPLIES}, 2),
        ({"A - words": SAID, "A - phones": [(0, 1, "m")], "B - words": REPLIES}, 2),
        (
            {
                n: [(at + 4 * i, at + 4 * i + 2, "no no") for i in range(9)]
                for n, at in [("A", 0), ("B", 2)]
            },
            2,
        ),
        ({"Asha": SAID, "part": [(0, 99, "first tale")]}, 1),
        ({"Asha": SAID, "w": [(0.2, 1, "mala"), (1, 1.7, "kito")]}, 1),
    ],
)
def test_tiers_with_no_participant_are_told_apart(tmp_path, tiers, speakers):
    corpus = read_grid(tmp_path, tiers)
    assert len({u.speaker for u in corpus.utterances}) == speakers and not corpus.warnings


@pytest.mark.parametrize(
    "tiers", [{"x": SAID, "y": [(0, 2, "the dog"), (3, 5, "it ran")]}, {"text": SAID, "y": REPLIES}]
)
def test_a_doubtful_choice_points_to_the_option_that_settles_it(tmp_path, tiers):
    corpus = read_grid(tmp_path, tiers)
    assert timed(corpus) == SAID and "`y`" in corpus.warnings[0] and "--tier" in corpus.warnings[0]
    chosen = read_grid(tmp_path, tiers, tiers="Y")
    assert timed(chosen) == tiers["y"] and not chosen.warnings
    with pytest.raises(AarError, match=r"no tier is named `z`; choose from `\w+`, `y`"):
        read_grid(tmp_path, tiers, tiers=["y", "z"])


def test_the_report_on_many_files_is_short(tmp_path):
    for n in range(30):
        content = eaf(tier(f"ref@{n}", IDS), tier(f"tx@{n}", SAME, "same", f"ref@{n}"))
        lay_out(tmp_path, {f"{n}.eaf": content, f"{n}.wav": ""})
    used, passed = read_corpus(tmp_path).tiers
    assert '22 more: 60 annotations in 30 files, such as "mala kito"' in used and "ids" in passed
    assert len(read_corpus(tmp_path, tiers=["tx"]).utterances) == 60


@pytest.mark.parametrize(
    ("mixing", "channels"),
    [
        ([[0, 1], [1, 0]], [2, 2, 1, 1]),
        ([[1, 0.005], [0.15, 0.03]], [1, 1, 2, 2]),  # crosstalk, and one gain 30 dB lower
        ([[1, 1], [0.2, 0.2]], [None] * 3),
        ([[1, 0], [0.02, 0]], [None] * 3),  # a quiet speaker is not on the dead channel
    ],
)
def test_each_speaker_is_read_on_their_own_channel(tmp_path, mixing, channels):
    tiers = {
        "Asha": [(0, 5, "mala kito"), (6, 8, "pelo nami")],
        "Bina": [(3, 4.5, "ruka tomi"), REPLIES[1]],
    }
    random, voices = np.random.default_rng(0), np.zeros((12 * 8000, 2))
    for column, intervals in enumerate(tiers.values()):
        for start, end, _ in intervals:
            voices[int(start * 8000) : int(end * 8000), column] = 0.1
    noise = random.normal(0, 1e-4, voices.shape)
    soundfile.write(
        tmp_path / "a.wav", voices * random.normal(size=voices.shape) @ mixing + noise, 8000
    )
    assert [u.channel for u in read_grid(tmp_path, tiers).utterances] == channels
    assert read_grid(tmp_path, tiers, tiers=["Bina"]).utterances[-1].channel == channels[-1]
    assert {u.source.channel for u in read_grid(tmp_path, tiers, channel=2).utterances} == {2}
    text, _ = read_transcript(tmp_path / "a.TextGrid", (), tmp_path / "a.wav", channels[0])
    assert ("ruka" in text) == (channels[0] is None)


SHORT = (
    '"ooTextFile"\n"TextGrid"\n-1 9 <exists> 2\n"TextTier" "t" 0 9 1\n2 "H"\n'
    '"IntervalTier" "x" -1 9 '
)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (SHORT + '2\n-1 3 "mala\nkito" 3 9 ""', (0, 3, "mala kito")),
        (
            SHORT + '2\n0 6.25e-05 "" ! 5 "no"\n6.25E-05 3e0 "item [2]: ""a"" !"',
            (0, 3, 'item [2]: "a" !'),
        ),
        (SHORT + '1\nintervals [1]:\nxmin=1\nxmax=3\ntext = "say "ta""\n', (1, 3, 'say "ta"')),
        (
            '"Praat chronological TextGrid text file"\n0 9 ! Time domain.\n2 ! Number of tiers.\n'
            '"TextTier" "t" 0 9\n"IntervalTier" "x" 0 9\n! x:\n2 1 3\n"mala kito"\n1 2\n"H"',
            (1, 3, "mala kito"),
        ),
    ],
)
def test_textgrids_are_read_as_praat_reads_them(tmp_path, content, said):
    assert timed(read(tmp_path, "a.TextGrid", content)) == [said]


def test_a_textgrid_that_is_cut_off_or_binary_is_named(tmp_path):
    assert "only 1 of its 5" in read(tmp_path, "a.TextGrid", SHORT + '5 0 3 "ta mu"').faults[0]
    with pytest.raises(AarError, match="Save as text file"):
        read(tmp_path, "a.TextGrid", b"ooBinaryFile\x08TextGrid\0\xff")


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (["", "mala", "sil", "pau", "sile", ""], "mala pau sile"),
        (["pau", "mala", "pau", "kito", "pau"], "mala kito"),
        (["silB", "mala", "sp", "kito", "silE"], "mala kito"),
        (["sil", "mala", "pau", "[noise]", "sil"], "mala pau [noise]"),
    ],
)
def test_silence_labels_follow_the_files_own_custom(tmp_path, labels, said):
    intervals = [(n * 0.3, (n + 1) * 0.3, label) for n, label in enumerate(labels) if label]
    (only,) = read_grid(tmp_path, {"words": intervals}).utterances
    assert only.text == said and len(only.word_times) == len(said.split())


def test_a_label_that_the_transcript_has_as_a_word_is_one(tmp_path):
    lay_out(tmp_path, {"a.txt": "Mala sil."})
    assert texts(read_grid(tmp_path, {"words": [(1, 1.3, "mala"), (1.3, 2, "sil")]})) == [
        "mala sil"
    ]


def vtt(*cues):
    timings = (f"00:{a:06.3f} --> 00:{b:06.3f} align:start\n{text}" for a, b, text in cues)
    return "WEBVTT\n\nSTYLE\n::cue {}\n\n" + "\n\n".join(timings)


@pytest.mark.parametrize(
    ("cues", "said"),
    [
        ([(0, 2, "\nNOTE later"), (3, 5, "a b")], ["a b"]),
        ([(0, 2, "<ruby>ma<rt>maa</rt>la<rt>laa</ruby> <c.x>ki</c>to<br>su")], ["mala kito su"]),
        (
            [(0, 2, "a <unk> &lt;cough&gt; [music] b"), (3, 5, "[music]"), (5, 7, "♪")],
            ["a <unk> <cough> [music] b"],
        ),
        (
            [(0, 2, "a b"), (2, 4, "a b"), (4, 6, "a b\nc d"), (6, 8, "e\nf")],
            ["a b", "a b", "a b c d", "e f"],
        ),
        (
            [
                (0, 2, " \na<00:01.000><c> b</c>"),
                (2, 2.01, "a b\n "),
                (2.01, 4, "a b\na b"),
                (4, 4.01, "a b\n "),
                (4.01, 6, "a b\nc d"),
            ],
            ["a b", "a b", "c d"],
        ),
        ([(0, 2, "a"), (2, 4, "a\nb"), (4, 6, "a\nb\nc"), (6, 8, "b\nc\nd")], list("abcd")),
        ([(0, 1, "a"), (1, 2, "a b"), (2, 3, "a b c"), (3, 4, "a b c d")], ["a b c d"]),
        ([(0, 1, "<u>a</u> b"), (1, 2, "a <u>b</u>")], ["a b"]),
        ([(0, 4, "a b"), (2, 6, "c d"), (4, 8, "e f")], ["a b", "c d", "e f"]),
    ],
)
def test_subtitles_give_what_is_said_once(tmp_path, cues, said):
    corpus = read(tmp_path, "a.vtt", vtt(*cues))
    assert texts(corpus) == said and not corpus.faults + corpus.warnings


def test_voices_are_speakers(tmp_path):
    cues = vtt((0, 2, "<v Ana Li>a b</v>"), (3, 5, "<v.loud Ben>c d"), (6, 8, "<v Ben>e<v Jo>f"))
    assert {u.text: u.speaker for u in read(tmp_path, "a.vtt", cues).utterances} == {
        "a b": "Ana Li",
        "c d": "Ben",
        "e f": "a.wav",
    }


@pytest.mark.parametrize("name", ["a.srt", "a.vtt", "a.txt"])
def test_a_cue_with_unreadable_times_is_named_and_the_rest_are_kept(tmp_path, name):
    content = "Title\n\n0:0:1,5-->0:0:3\na <unk>\n\n2\n00:xx:04,000 --> 00:00:05,000\nc d\n\n"
    corpus = read(tmp_path, name, content + "3\n00:00:06,000 --> 00:00:08,000\ne f\n")
    assert timed(corpus) == [(1.5, 3, "a <unk>"), (6, 8, "e f")]
    assert ["line 7 has unreadable times" in fault for fault in corpus.faults] == [True]


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["sil", "mala -310.5", "kito 55.25", "suna -120"], "mala kito suna"),
        (["m -50.1 mala", "a -60.2", "k -5 kito -80", "i 2", "sil -1"], "mala kito"),
        (["sil", "m mala", "a", "k kito", "i"], "mala kito"),
        (["s2 -1 m -3 mala", "s3 -2", "s2 -1 a -1", "s2 -1 k -1 kito"], "mala kito"),
        (["mala", "kito", "///", "mela", "kitu"], "mala kito"),
        (["\\303\\251ta", '"\'ama"', "25"], "éta 'ama 25"),
    ],
)
def test_htk_labels_give_the_words_alone(tmp_path, lines, said):
    rows = (
        line if line == "///" else f"{n * 2000000} {(n + 1) * 2000000} {line}"
        for n, line in enumerate(lines)
    )
    (only,) = read(tmp_path, "a.lab", "\n".join(rows)).utterances
    assert only.text == said and len(only.word_times) == len(said.split())


def test_a_label_whose_time_is_a_spreadsheet_error_is_not_taken_for_a_comment(tmp_path):
    with pytest.raises(AarError, match="line 2 has no start"):
        read(tmp_path, "a.txt", "# by Ana\n#REF!\t2\ta b\n3\t5\tpelo nami\n")


@pytest.mark.parametrize("line", ["\t1.9\ta b", "0.5\t\ta b", ";1,9;a b", "0.5,,a b"])
def test_a_label_that_lacks_a_time_is_named(tmp_path, line):
    corpus = read(tmp_path, "a.txt", line + "\n3\t5\tpelo nami\n")
    assert timed(corpus) == SAID[1:] and "a.txt: line 1 lacks" in corpus.faults[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "mala kito\r\n[cough]\r\npelo nami"),
        ("a.vtt", vtt(SAID[1], (2, 3, "[cough]"), SAID[0])),
        (
            "a.xml",
            eaf(
                tier("tx@B", SAID[1:]), tier("tx@A", [SAID[0], (2, 3, "[cough]")]), tier("ft", SAID)
            ),
        ),
    ],
)
def test_any_format_serves_as_a_transcript(tmp_path, name, content):
    text, _ = read_transcript(lay_out(tmp_path, {name: content}) / name)
    assert text == "mala kito\n[cough]\npelo nami"


def test_a_transcript_reports_bad_intervals_and_keeps_the_limits(tmp_path):
    files = {
        "a.vtt": vtt(SAID[0], (5, 3, "pelo nami")),
        "long.eaf": eaf(tier("tx", [(0, 2, "." * 5_000_000 + " a")])),
        "a.trs": '<?xml version="1.0"?><Trans>mala</Trans>',
    }
    text, report = read_transcript(lay_out(tmp_path, files) / "a.vtt")
    assert text == "mala kito\npelo nami" and "5 to 3 s ends before it starts" in report[-1]
    for name, message in [("long.eaf", "over the limit"), ("a.trs", "format is not one")]:
        with pytest.raises(AarError, match=message):
            read_transcript(tmp_path / name)
