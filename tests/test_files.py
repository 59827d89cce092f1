import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from aar import AarError
from aar.config import load_config
from aar.corpus.corpus import read_corpus
from aar.corpus.delimited import read_table
from aar.evaluation.references import read_transcript_list
from aar.files.audio import read_samples
from aar.files.pronunciations import read_pronunciations
from aar.text.normalise import normalise


@pytest.mark.parametrize(
    "content",
    [
        "path\tspeaker\ttext\na/1.wav\tx\tone two\n2.wav\ty\tthree\n",
        '\ufeffText,Path,Speaker\r\n"one, two",a\\1.wav,x\r\n,,\r\nthree,2.wav,y',
        "Recordings 2026\n\n PATH ; SPEAKER ; TEXT ;\na/1.wav ; x ; one two;\n2.wav;y;three;\n",
        "path,speaker,text\na/1.wav,x,one, two\n2.wav,y,three\n",
        'path\tspeaker\ttext\na/1.wav\tx\t"one two\n2.wav\ty\tthree"\n',
        'path\tspeaker\ttext\na/1.wav\tx\t"one" two\n2.wav\ty\tthree\n',
        'path,speaker,text\na/1.wav,x,"one\ntwo"\n2.wav,y,three\n',
        "client_id\tpath\tsentence\tage\nx\ta/1.wav\tone two\t\ny\t2.wav\tthree\n".encode("utf-16"),
    ],
)
def test_manifests_as_people_save_them(tmp_path, content):
    (tmp_path / "list").write_bytes(content if isinstance(content, bytes) else content.encode())
    read = [
        (u.audio, u.speaker, normalise(u.text)) for u in read_corpus(tmp_path / "list").utterances
    ]
    assert read == [
        (tmp_path / "a/1.wav", "x", ["one", "two"]),
        (tmp_path / "2.wav", "y", ["three"]),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1.wav\tone\n", "no header row"),
        ("path,text,speaker\n1.wav,one, two,x\n", "line 2 has more cells"),
        ('path,text\n1.wav,"one\n2.wav,two\n', "quotation mark"),
        ("path,text\n", "no recording"),
        ("path,speaker\nlist.csv,ann\n", "no text column"),
    ],
)
def test_ambiguous_manifests_are_refused(tmp_path, content, message):
    (tmp_path / "list.csv").write_text(content)
    with pytest.raises(AarError, match=message):
        read_corpus(tmp_path / "list.csv")


def test_a_tables_text_column_can_be_chosen(tmp_path):
    lines = ["id,Reference,Hypothesis", "a,one,two"]
    assert read_table(lines, tmp_path, "reference") == [(2, {"path": "a", "text": "one"})]
    assert read_table(lines, tmp_path, "absent") == [(2, {"path": "a", "text": "two"})]


def test_a_folder_corpus_pairs_files_and_names_the_faulty(tmp_path):
    for name, text in {
        "x/a.WAV": b"", "x/A.TXT": "één".encode("utf-16"), "y/a.flac": b"", "y/a.txt": b"two",
        "y/lone.wav": b"", "y/old.wav": b"", "y/old.txt": b"caf\xe9", "y/._a.flac": b"",
    }.items():  # fmt: skip
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text)
    corpus = read_corpus(tmp_path)
    assert [(u.name, u.speaker, u.text) for u in corpus.utterances] == [
        ("x/a.WAV", "x", "één"),
        ("y/a.flac", "y", "two"),
    ]
    lone, old = corpus.faults
    assert "lone.wav" in lone and "old.txt" in old and "UTF-8" in old


@pytest.mark.parametrize(
    "reader", [read_corpus, read_transcript_list, read_pronunciations, load_config]
)
@given(st.lists(st.sampled_from(["path", "text", "search", "a", *'\t,;"\n\r(){}/:-[&* '])))
def test_readers_give_a_result_or_a_clear_error(tmp_path_factory, reader, tokens):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_text("".join(tokens))
    try:
        assert reader(path) is not None
    except AarError as error:
        assert str(path) in str(error) and "\n" not in str(error)


def test_pronunciation_lists(tmp_path):
    (tmp_path / "list").write_text(";;; note\nONE  W AH N\n\none(2)\tw a n\ntwo,t u\n")
    assert read_pronunciations(tmp_path / "list") == [
        ("ONE", ["W", "AH", "N"]),
        ("one", list("wan")),
        ("two", list("tu")),
    ]


@pytest.mark.parametrize(
    ("rate", "channels", "form", "subtype"),
    [
        (16000, 1, "WAV", "PCM_16"),
        (44100, 2, "WAVEX", "PCM_24"),
        (8000, 1, "WAV", "FLOAT"),
        (48000, 6, "FLAC", "PCM_16"),
    ],
)
def test_audio_loads_at_one_scale_and_rate(tmp_path, rate, channels, form, subtype):
    def tone(rate):
        return 0.5 * np.sin(2 * np.pi * 440 * np.arange(10 * rate) / rate)

    soundfile.write(
        tmp_path / "a", np.tile(tone(rate)[:, None], channels), rate, subtype, format=form
    )
    np.testing.assert_allclose(
        read_samples(tmp_path / "a", 16000)[200:-200], tone(16000)[200:-200], atol=1e-3
    )
