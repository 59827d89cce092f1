"""Text comes out spelled as it went in."""

from collections import Counter

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aar
from aar import AarError
from aar.files.notes import NOTE
from aar.language.lexicon import build_lexicon
from aar.language.subwords import Vocabulary, join_subwords, learn_bpe
from aar.text.g2p_rules import Rules, check_rules, choose_rules
from aar.text.normalise import normalise
from aar.text.syllables import Syllabifier, make_syllabifier
from aar.text.written import WrittenText


def syllabifier_for(text, language=None):
    return make_syllabifier(text.splitlines(), language, None, "text")


def cuts(text, language=None):
    """Each word with / between its syllables, or in brackets if it has none."""
    return " ".join(
        "/".join(part.text for part in parts) or f"({word})"
        for word, parts in aar.syllables(text, language=language)
    )


def phones(text, language=None):
    return [
        ".".join(" ".join(part.sounds) for part in parts)
        for _, parts in aar.syllables(text, language=language)
    ]


@pytest.fixture
def rules_file(tmp_path):
    def write(content):
        (tmp_path / "own.yaml").write_text(content, encoding="utf-8")
        return str(tmp_path / "own.yaml")

    return write


@pytest.mark.parametrize(
    "expected",
    [
        "ʈi˧/di˩ m̩˧/ma˥",
        "ma55 man55/an21 ŋ21/ka33",
        "ma⁵⁵ ⁵⁵ma/³³ti",
        "twε/rε sωn/dώ ωω",
        "βe/θa",
        "ⁿda a/ⁿda kʰaː/kʰa a/t͡sa ˈka/ˌta kɯ/mɤ",
        "ʼa/la ha/wai/ʻi ǃxóõ",
        "'a/ma ka' 'e/le ma/'a",
        "‘a/ma ka/’a",
        "o‘z/bek ma’/no",
        "ka:/ri o/té:",
        "!kung n!a ||a/na",
        "ma/?a ?a/ka ta?/ma",
        "7a/ma 7i/ki 7u/lu ma/7a",
        "k+/me t+/ri m+/k+",
        "кӀант",
        "ка/ла кIант",
        "می\u200cخ/وا/هم",
        "ශ්\u200dරී",
        "दर्\u200d/या",
        'צ/ה"ל',
    ],
)
def test_words_keep_their_letters(expected):
    assert cuts(expected.replace("/", "")) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("He said: no. 'Yes,' I said! 'Tis 'so true' too", "he said no yes i said tis so true too"),
        ("‘Don’t go’, and/or stop?", "don’t go and or stop"),
        ("ka:ri 10:30 25 3.5", "ka:/ri (10) (30) (25) (3.5)"),
        ("ma55 25 2nd", "ma55 (25) (2nd)"),
        ("ka'a 'ama 'ele ‘ma’ ka’a", "ka/'a 'a/ma 'e/le ma ka/'a"),
        ("‘m' ka m' ka’", "m' ka m' ka"),
        ("twεrε mala kito λόγος", "twε/rε ma/la ki/to (λόγος)"),
        ("பல பல பல பல tvல tv", "ப/ல ப/ல ப/ல ப/ல (tvல) (tv)"),
        ("ka\u200cla ka\ufffdla", "ka/la (ka\ufffdla)"),
        ("Işık İzmir", "ı/şık iz/mir"),
        ("I think Yıldız is in It", "i think yıl/dız is in it"),
        ("ΟΔΟΣ", "ο/δος"),
    ],
)
def test_punctuation_numerals_and_foreign_words_stay_what_they_are(text, expected):
    assert cuts(text) == expected


@pytest.mark.parametrize("text", ["kʼaj kaj", "k'aj kaj", "ma˥ ma˩", "ma1 ma2", "ka:ri kari"])
def test_a_difference_in_spelling_is_one_in_pronunciation(text):
    assert len(set(phones(text))) == 2


def test_a_rare_use_is_a_slip_unless_the_language_has_that_letter():
    words = " ".join(a + b + c for a in "bdfgklmnpr" for b in "aeiou" for c in "bdfgklmnpr")
    english = syllabifier_for(f"{words} 'em note:this don`t").rules
    assert normalise("'so true' note:this don`t", english) == [
        "so",
        "true",
        "note",
        "this",
        "don't",
    ]
    glottal = syllabifier_for(f"{words} 'ama ka'a ma'i pa'u").rules
    assert normalise("’ele", glottal) == ["'ele"]


def test_an_elision_is_silent():
    assert phones("l'ami don't m'") == ["l a.m i", "d o n t", "m"]


def test_case_follows_the_language(rules_file):
    assert cuts("Irmak", "tr") == "ır/mak"
    assert cuts("Irmak") == "ir/mak"
    assert cuts("Işık", rules_file("case: lower")) == "i/şık"
    assert cuts("kaTa", rules_file("case: keep")) == "ka/Ta"
    assert phones("KaTa tata", rules_file("letters: {T: tx, t: t}")) == ["k a.tx a", "t a.t a"]


def test_a_short_file_adds_to_the_scripts_rules(rules_file):
    path = rules_file("""letters: {"a:": aa, "'": q, Ch: tx, j: y, 7: q}\nvowels: [aa]""")
    assert phones("Ka:chi ’ojo: 7ula", path) == ["k aa.tx i", "q o.y o:", "q u.l a"]
    assert cuts("7 apra", path) == "(7) a/pra"
    assert phones("பகழ்", rules_file("letters: {ழ: zh a}")) == ["p a.g a zh"]


def test_a_file_has_the_last_word(rules_file):
    path = rules_file("""not_letters: [":", "'", ε]""")
    assert cuts("ka:ri l'ami twεrε", path) == "ka ri l a/mi (twεrε)"
    assert cuts("mala ε έ", rules_file("letters: {ε: e}")) == "ma/la ε έ"
    assert cuts("kaa", rules_file("hiatus: true")) == "ka/a"


def test_a_rejected_word_names_its_letter(cli):
    syllabifier = syllabifier_for("mala kito")
    assert "`λ`, U+03BB" in syllabifier.fault("maλa")
    assert syllabifier.fault("25") == "a numeral"
    assert syllabifier.fault("mala") is None
    assert "U+0068" in str(cli("syllables", "வணக்கம்", "hi"))


@pytest.mark.parametrize("fewest", [1, 99])
def test_the_marks_of_subwords_can_be_letters(rules_file, fewest):
    text = "+ka ta+ ka-ta ma~ka~ta ta-"
    syllabifier = syllabifier_for(text, rules_file("""letters: {"+": i, "-": q, "~": n}"""))
    words = normalise(text, syllabifier.rules)
    pronounced = {word: syllabifier(word) for word in words}
    segmentations = learn_bpe(pronounced, Counter(words), fewest, Vocabulary())
    assert [join_subwords(segmentations[word]) for word in words] == text.split()
    lexicon = build_lexicon(Counter(words), syllabifier)
    assert lexicon.decode(lexicon.encode(words)) == text.split()


def test_rules_stored_without_an_orthography_fold_as_they_were_trained():
    stored = {"name": "general Latin", "script": "Latin", "vowels": ["a", "i"]}
    rules = msgspec.convert(stored, Rules)
    assert normalise("Kʰa˥ ʼala kʼaj ka:ri", rules) == ["kha", "ala", "k'aj", "ka", "ri"]
    syllabifier = Syllabifier(rules)
    assert [part.sounds for part in syllabifier("k'aːla")] == [("k", "a", "ː"), ("l", "a")]
    assert syllabifier("twεra") is None


@pytest.mark.parametrize(
    "change",
    [{"rewrites": ["a b"]}, {"letters": {"": "a"}}, {"orthography": {"apostrophes": ""}}],
)
def test_unusable_rules_are_refused(change):
    rules = msgspec.convert(msgspec.to_builtins(choose_rules("Latin")) | change, Rules)
    with pytest.raises(AarError, match=r"^model\.yaml: "):
        check_rules(rules, "model.yaml")


@settings(deadline=None, max_examples=60)
@given(st.text("akIıε'’‘ʼ:!?+-.,5˥ⁿʰˈ\u0301\u200d [] \n", max_size=30))
def test_any_text_is_cut_the_same_way_everywhere(text):
    syllabifier = syllabifier_for("ka " + text)
    for line in text.splitlines():
        words = normalise(line, syllabifier.rules)
        assert [
            word for word in WrittenText.parse(line, syllabifier.rules).words if word != NOTE
        ] == words
        for word in words:
            parts = syllabifier(word) or []
            assert all(part.text and part.sounds for part in parts)
            assert bool(parts) != bool(syllabifier.fault(word))
