from collections import Counter

import pytest

from aar.files.notes import NOTE, is_note
from aar.language.lexicon import UNKNOWN, build_lexicon
from aar.text.g2p_rules import choose_rules
from aar.text.normalise import normalise
from aar.text.syllables import Syllabifier
from aar.text.written import WrittenText
from aar.training.texts import training_lexicon


@pytest.mark.parametrize(
    "note",
    [
        "[laughter]", "[door slams]", "[ noise ]", "[[music]]", "[சிரிப்பு]", "【笑】", "<unk>",
        "<SPOKEN_NOISE>", "<no speech>", "{noise}", "!SIL", "++breath++", "(( ))", "((coughs))",
    ],
)  # fmt: skip
def test_a_note_takes_a_place_but_is_no_word(note):
    assert is_note(note)
    assert normalise(f"one {note}, two") == ["one", "two"]
    script = WrittenText.parse(f"one {note} two")
    assert script.words == ["one", NOTE, "two"]
    assert script.written == ["one", note, "two"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("k<um>ain go[ing] [be]cause", "kumain going because"),
        ("one[laughter] two<unk>", "one two"),
        ("<s>one <i>two</i></s>", "one two"),
        ("好[笑] ครับ[um]", "好 ครับ"),
        ("one [two three", "one two three"),
        ("one [two [noise] three", "one two three"),
        ("a < b and c > d", "a b and c d"),
        ("one (two) <<three>>", "one two three"),
        ("stop!Silence !silo", "stop silence silo"),
    ],
)
def test_only_notes_are_left_out(text, words):
    assert normalise(text) == words.split()
    assert [word for word in WrittenText.parse(text).words if word != NOTE] == words.split()


def test_sentence_marks_take_up_no_audio():
    assert WrittenText.parse("<s> one </s>").words == ["one"]


def test_a_note_is_the_unknown_word_and_is_not_called_foreign(caplog):
    syllabifier = Syllabifier(choose_rules("Latin"))
    plain = build_lexicon(Counter(["ka"]), syllabifier)
    for lexicon in (
        training_lexicon([["ka", NOTE]], syllabifier),
        plain.for_words(["ka", NOTE], syllabifier),
    ):
        assert lexicon.words == plain.words
        assert lexicon.index[NOTE] == UNKNOWN
        assert lexicon.word_syllables.tolist() == plain.word_syllables.tolist()
    assert "foreign" not in caplog.text
