"""Numerals are spelled out where the language is known, and are found again among words."""

import pytest

import aar
from aar.text.g2p_rules import choose_rules
from aar.text.normalise import main_script, normalise
from aar.text.number_parser import number_parser
from aar.text.numerals import decimal_marks, speller
from aar.text.written import WrittenText


@pytest.mark.parametrize(
    ("script", "language", "text", "expected"),
    [
        ("Latin", "en", "'25', in 1984.", "twenty five in nineteen eighty four"),
        ("Latin", "en-GB", "1,900 or 3.05", "one thousand nine hundred or three point zero five"),
        ("Latin", "de", "1.000 und 2,5", "eintausend und zwei komma fünf"),
        ("Latin", "sr", "2", "dva"),
        ("Devanagari", "hi", "२५ या 1,00,000", "पच्चीस या एक लाख"),
        ("Ethiopic", "am", "25", "ሀያ አምስት"),
        ("Tamil", None, "2025", "இரண்டாயிரத்து இருபத்தி ஐந்து"),
    ],
)
def test_numerals_are_spelled_out(script, language, text, expected):
    rules = choose_rules(script, language)
    assert normalise(text, rules) == WrittenText.parse(text, rules).words == expected.split()


@pytest.mark.parametrize("numeral", ["007", "1.2.2020", "9876543210", "b52", "5th", "9" * 5000])
def test_what_has_no_sure_reading_stays(numeral):
    assert normalise(numeral, choose_rules("Latin", "en")) == [numeral]


@pytest.mark.parametrize(
    ("script", "language"),
    [
        *((script, None) for script in ("Latin", "Cyrillic", "Devanagari", "Ethiopic")),
        ("Devanagari", "mr"),  # it gets Hindi's letters, but not its words
        ("Tamil", "bfq"),
        ("Arabic", "kk"),  # its number words are in Cyrillic
        ("Malayalam", "ml"),
    ],
)
def test_no_language_is_guessed(script, language):
    assert normalise("25", choose_rules(script, language)) == ["25"]


def test_a_rules_file_has_only_the_numbers_that_it_names(tmp_path):
    def spelled(content):
        (tmp_path / "rules.yaml").write_text(content)
        return normalise("2", choose_rules("Devanagari", str(tmp_path / "rules.yaml")))

    assert spelled("extends: hi") == ["2"] and spelled("numbers: ne") == ["दुई"]
    with pytest.raises(aar.AarError, match="no number words for `en` in Devanagari"):
        spelled("numbers: en")


def test_a_listed_numeral_keeps_its_pronunciation(tmp_path):
    (tmp_path / "list").write_text("25 t a . m u")
    found = aar.syllables("a 25 2", language="en", pronunciations=tmp_path / "list")
    assert [word for word, _ in found] == ["a", "25", "two"] and len(found[1][1]) == 2


@pytest.mark.parametrize("language", decimal_marks())
def test_every_language_gives_its_numbers_back(language):
    rules = choose_rules(main_script([[speller(language).spell("3")]]), language)
    for number in (0, 7, 12, 45, 99, 100, 345, 1001, 1984, 2024):
        words = normalise(str(number), rules)
        assert all(main_script([[word]]) == rules.script for word in words)
        assert list(number_parser(language).find(words)) == [(0, len(words), number, "")]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "the twenty first of them", []),
        ("en", "at ten thirty", [(1, 2, 10, ""), (2, 3, 30, "")]),
        ("en", "two million forty point zero five", [(0, 6, 2_000_040, "05")]),
        ("ru", "около двадцати пяти тысяч", [(1, 4, 25_000, "")]),
    ],
)
def test_numbers_are_found_in_running_text(language, text, expected):
    assert list(number_parser(language).find(text.split())) == expected


@pytest.mark.parametrize("reference", ["25", "twenty-five"])
@pytest.mark.parametrize("hypothesis", ["25", "twenty five"])
def test_digits_and_words_score_alike(tmp_path, reference, hypothesis):
    (ref := tmp_path / "ref").write_text(f"a {reference}\n")
    (hyp := tmp_path / "hyp").write_text(f"a {hypothesis}\n")
    assert aar.score(ref=ref, hyp=hyp, language="en").wer == 0
