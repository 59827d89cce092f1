from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aar import AarError
from aar.text.g2p_rules import choose_rules
from aar.text.normalise import main_script, normalise
from aar.text.syllables import Syllabifier


def syllabifier_for(text, language=None, pronunciations=None):
    return Syllabifier(choose_rules(main_script([normalise(text)]), language), pronunciations)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("கால், கோல்!", ["கால்", "கோல்"]),
        ("க\u0bc7\u0bbeல்", ["கோல்"]),
        ("Tie\u0302\u0301ng VIỆT ọ̀rọ̀", ["tiếng", "việt", "ọ̀rọ̀"]),
        ("a\u00a0b\u3000c\td\r\ne\u200bf", list("abcdef")),
        ("\ufeffഅവന്\u200d", ["അവൻ"]),
        (
            "It’s 'the funds' idea, the funds' too",
            ["it's", "the", "funds", "idea", "the", "funds'", "too"],
        ),
        ("3.5, U.S. end.Next", ["3.5", "u.s", "end", "next"]),
        ("ሰላም፡ዓለም። नमस्ते।", ["ሰላም", "ዓለም", "नमस्ते"]),
        ("İki ﬁn", ["iki", "ﬁn"]),
    ],
)
def test_normalise(text, words):
    assert normalise(text) == words


@given(st.text("ab'.,1 கா்\u200dΣé-"))
def test_normalised_words_stay_as_they_are(text):
    for word in normalise(text):
        assert normalise(word) == [word]


@pytest.mark.parametrize(
    ("word", "parts", "phones"),
    [
        ("வீட்டில்", "வீட் டில்", "v ii tx.tx i l"),
        ("அங்கு", "அங் கு", "a ng.g ux"),
        ("பகல்", "ப கல்", "p a.g a l"),
        ("சென்றான்", "சென் றான்", "s e n.dx rr aa n"),
        ("അത്", "അ ത്", "a.t ux"),
        ("മാറ്റം", "മാറ് റം", "m aa tt.tt a m"),
        ("നിങ്ങൾ", "നിങ് ങൾ", "n i ng.ng a lx"),
        ("कमल", "क मल", "k a.m a l"),
        ("कमला", "कम ला", "k a m.l aa"),
        ("समझना", "स मझ ना", "s a.m a jh.n aa"),
        ("मित्र", "मि त्र", "m i.t r a"),
        ("न", "न", "n a"),
        ("ಬೆಂಗಳೂರು", "ಬೆಂ ಗ ಳೂ ರು", "b e ng.g a.lx uu.r u"),
        ("తెలుగు", "తె లు గు", "t e.l u.g u"),
        ("ሰላም", "ሰ ላም", "s ae.l a m"),
        ("apostrophe", "a pos tro phe", "a.p o s.t r o.p h e"),
        ("война", "вой на", "в о й.н а"),
        ("λόγος", "λό γος", "λ ό.γ ο σ"),
        ("b", "b", "b"),
        ("അവനു്", "അ വ നു്", "a.v a.n ux"),
        ("പ്രകൃതി", "പ്ര കൃ തി", "p r a.k rr u.t i"),
        ("বাংলা", "বাং লা", "b aa ng.l aa"),
        ("চাঁদ", "চাঁদ", "c aa nv d"),
        ("ସିଂହ", "ସିଂ ହ", "s i ng.h a"),
        ("ਮੈਂ", "ਮੈਂ", "m ai nv"),
        ("ਪੱਤਾ", "ਪੱ ਤਾ", "p a t.t aa"),
        ("ਕੰਨ", "ਕੰਨ", "k a n n"),
        ("હું", "હું", "h u nv"),
        ("कुँआ", "कुँ आ", "k u nv.aa"),
        ("한국어", "한 국 어", "h a n.g u g.eo"),
        ("සිංහල", "සිං හ ල", "s i ng.h a.l a"),
        ("ᱥᱟᱱᱛᱟᱲᱤ", "ᱥᱟᱱ ᱛᱟ ᱲᱤ", "ᱥ ᱟ ᱱ.ᱛ ᱟ.ᱲ ᱤ"),
        ("မြန်မာ", "မြန် မာ", "m r a n.m aa"),
        ("ភ្នំពេញ", "ភ្នំ ពេញ", "ph n ax nv.p e ny"),
        ("ประเทศ", "ประ เทศ", "p r a.th e s"),
        ("โรงเรียน", "โรง เรียน", "r o ng.r e ii ia n"),
        ("ວຽງຈັນ", "ວຽງ ຈັນ", "w ia ng.c ah n"),
        ("བསྒྲུབས", "བསྒྲུབས", "b s g r u b s"),
        ("سلام", "س لام", "seen ax.lam aa meem"),
        ("שלום", "ש לום", "shin ax.lamed uu mem"),
        ("ᏣᎳᎩ", "Ꮳ Ꮃ Ꭹ", "ts a.l a.g i"),
        ("ᐃᓄᒃᑎᑐᑦ", "ᐃ ᓄᒃ ᑎ ᑐᑦ", "i.n o k.t i.t o t"),
        ("がっこう", "がっ こ う", "g a k.k o.u"),
        ("中文", "中 文", "中.文"),
        ("ⵜⴰⵎⴰⵣⵉⵖⵜ", "ⵜⴰ ⵎⴰ ⵣⵉⵖⵜ", "ⵜ ⴰ.ⵎ ⴰ.ⵣ ⵉ ⵖ ⵜ"),
        ("ߡߊߘߋ", "ߡߊ ߘߋ", "ߡ ߊ.ߘ ߋ"),
    ],
)
def test_syllables(word, parts, phones):
    syllables = syllabifier_for(word)(word)
    assert " ".join(s.text for s in syllables) == parts
    assert ".".join(" ".join(s.sounds) for s in syllables) == phones


@pytest.mark.parametrize("first", [0x61, 0x430, 0x900, 0x980, 0xA00, 0xB80, 0xC00, 0xD00, 0x1200])
@given(offsets=st.lists(st.integers(0, 0x7F), min_size=1, max_size=12))
def test_syllables_spell_the_word(first, offsets):
    syllabifier = _syllabifier_for_block(first)
    for word in normalise("".join(chr(first + offset) for offset in offsets)):
        if syllables := syllabifier(word):
            assert "".join(s.text for s in syllables) == word
            assert all(s.text and s.sounds for s in syllables)


@cache
def _syllabifier_for_block(first):
    return syllabifier_for(chr(first + 0x15))


@pytest.mark.parametrize("word", ["25", "25ஆம்", "hello", "क", "க" * 65])
def test_numerals_and_foreign_words_have_no_syllables(word):
    assert syllabifier_for("தமிழ்")(word) is None


def test_listed_pronunciations_override_the_rules():
    listed = {
        "one": ["w", "ah1", "n"],
        "fire": ["f", "ai", ".", "er"],
        "city": ["s", "ih", "t", "iy"],
    }
    syllabifier = syllabifier_for("one", pronunciations=listed)
    assert [s.sounds for s in syllabifier("one")] == [("w", "ah1", "n")]
    assert [s.sounds for s in syllabifier("fire")] == [("f", "ai"), ("er",)]
    assert [s.sounds for s in syllabifier("city")] == [("s", "ih"), ("t", "iy")]
    respelled = syllabifier_for("தமிழ்", pronunciations={"10": ["பத்து"]})
    assert respelled("10") == respelled("பத்து")


def test_language_chooses_rules(tmp_path):
    assert choose_rules("Devanagari").name == "Hindi"
    assert len(syllabifier_for("कमल", "indic")("कमल")) == 3
    assert choose_rules("Tamil", "TA-IN").name == "Tamil"
    assert choose_rules("Kannada", "kn").name == "shared Indic (Kannada)"
    (tmp_path / "own.yaml").write_text("name: Own\nrewrites: ['c -> s / _ e|i', 'h ->']\n")
    assert [s.sounds for s in syllabifier_for("hace", str(tmp_path / "own.yaml"))("hace")] == [
        ("a",),
        ("s", "e"),
    ]
    with pytest.raises(AarError, match="not a language code"):
        choose_rules("Tamil", "Klingon")
