"""What a tier's name says: what it holds, and whose speech it is.

The names are those of Toolbox, FLEx, SayMore, MAUS and MFA, and the common words for them.
"""

import re
import unicodedata

PROSODY = "phones or prosody"
# Each pattern is matched against whole words of a name, in lower case and without accents.
_NOT_SPEECH = {
    "a translation": r"transla\w*|tra[dz]u[ckz]\w*|ubersetz\w*|vertaling|terjemah\w*|перевод\w*"
    r"|ft[a-z]?|free|lit|literal|tl|trl",
    "glosses": r"glos+(es|ing|e|a|as|en)?|gls|g[enlr]|meaning|глосс\w*",
    "grammar": r"pos|ps|msa|hn|cf|lemma\w*|morph(eme)?s?|morfem\w*|mb|mph|mor|gramm\w*|syntax"
    r"|graid|refind|tags?|punct",
    "comments": r"notes?|nt|notas?|notiz\w*|[ck]omm?ent\w*|remar[kq]\w*|anmerkung\w*|title|topics?"
    r"|meta(data)?|date|dt|markers?|sections?|scenes?|doubtful|description|комментари\w*",
    "gestures or events": r"gest(ur\w*|es?|os?|ik|en)?|gaze|hands?|head|posture|face|nods?"
    r"|pointing|actions?|events?|noises?|music|laugh\w*|non(verbal|speech)|silences|vad|жест\w*",
    PROSODY: r"phon(es?|s|emes?)|mau|tones?|tobi|pitch|stress|breaks?|prosod\w*"
    r"|intonation|vowels?|consonants?|vot|cv",
}
_DOUBTFUL = {
    "another language": r"engl\w*|eng?|ingles|anglais|french|francais|fra?|spanish|espanol|spa"
    r"|castellano|portugues\w*|german|deutsch|russian|rus|русскии|chinese|mandarin|indonesian?"
    r"|malay|hindi|nepali|swahili|arabic|dutch|italian|japanese|pisin|bislama",
    "a phonetic transcription": r"phon(etic|emic|olog|etique)\w*|fonet\w*|ipa|ph|pho|kan|sampa",
    "ids": r"ref|id|segnum|index",
}
TRANSCRIPT, SENTENCES, WORDS, UNNAMED, SYLLABLES = range(5)  # best first
_SPEECH = {
    SYLLABLES: r"syl+(s|ab\w*)?|silab\w*|silben?|mas",
    WORDS: r"words?|wd|wrd|mots?|palabras?|wort|worter|tokens?|слова",
    TRANSCRIPT: r"trans[ck]ri\w*|orth?o?|orth?ogra\w*|tx|txt|trs|vernacular|baseline|транскрип\w*",
    SENTENCES: r"te[xk]s?t[eo]?|sent(ences?)?|utt(erances?)?|phrases?|frases?|satz|speech|spch"
    r"|ipus?|текст",
}
_PERSON = r"speaker|spkr?|sprecher\w*|locuteur|hablante|participant|interview\w+|child|mother"
_SPEAKER_IN_NAME = re.compile(
    r".*@(?P<toolbox>.+)"
    r"|(?P<mfa>.+) - (?:words|phones|utterances|syllables)"
    r"|(?P<flex>[^_]+)_(?:phrase|word|morph|paragraph|Transcription|Translation)-.*"
)


def split_name(name: str, participant: str = "") -> tuple[str, str]:
    """The name without its speaker, and the speaker: `tx@Ana` is `tx` and `Ana`."""
    match = _SPEAKER_IN_NAME.fullmatch(name)
    if match and match.lastgroup:
        start, end = match.span(match.lastgroup)
        return (name[:start] + name[end:]).strip("@_- "), match[match.lastgroup]
    if participant and name != participant:
        name = re.sub(rf"(?<![^\W_]){re.escape(participant)}(?![^\W_])", "", name)
    return name.strip("@_-() "), ""


def named_content(role: str) -> str | None:
    """What a tier of this name holds, if that is surely not speech."""
    return next((name for name, words in _NOT_SPEECH.items() if _has_word(role, words)), None)


def named_doubt(role: str) -> str | None:
    """What it probably holds. It may yet be the only transcription that there is."""
    return next((name for name, words in _DOUBTFUL.items() if _has_word(role, words)), None)


def named_rank(role: str) -> int:
    return next((rank for rank, words in _SPEECH.items() if _has_word(role, words)), UNNAMED)


def names_a_person(role: str) -> bool:
    return _has_word(role, _PERSON)


def _has_word(role: str, pattern: str) -> bool:
    role = re.sub(r"(?<=-txt)-.*", "", role)  # FLEx adds the language's code, which may be `mor`
    bare = "".join(c for c in unicodedata.normalize("NFD", role) if not unicodedata.combining(c))
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).lower())
    return any(re.fullmatch(pattern, word) for word in words)
