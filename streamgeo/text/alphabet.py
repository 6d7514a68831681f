"""What the tokenizer knows about each character: its kind, and the hash of its folded form."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from streamgeo.text.tokens import BASE, FLAG_SHIFT, HASH_BITS, HASH_MASK

(
    UNSEEN,
    # Word characters.
    LOWER,
    MARK,
    CAPITAL_LETTER,
    CASELESS_LETTER,
    KATAKANA,
    DIGIT,
    FLAG_HALF,
    # Each of these is a token by itself.
    UNSPACED_SYLLABLE,
    UNSPACED_LETTER,
    EMOJI,
    # Separators.
    SPACE,
    HYPHEN,
    APOSTROPHE,
    COMMA,
    STOP,
    PUNCTUATION,
    HASH_SIGN,
    AT_SIGN,
    TAG_START,
    HANDLE_START,
) = range(21)

TAG_SEPARATOR, HANDLE_SEPARATOR = "\x1f", "\x1e"
UNSPACED_SYLLABLES = "\u3005\u3041-\u3096\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
UNSPACED_LETTERS = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Burmese, Khmer

_SIGNS = {
    character: kind
    for characters, kind in [
        ("-‐‑_", HYPHEN),
        ("'’‘ʻʼ`", APOSTROPHE),
        (",、،", COMMA),
        (".!?。؟।\n\r", STOP),
        ("#", HASH_SIGN),
        ("@📍", AT_SIGN),
        (TAG_SEPARATOR, TAG_START),
        (HANDLE_SEPARATOR, HANDLE_START),
    ]
    for character in characters
}
_SCRIPTS = [
    (re.compile(f"[{UNSPACED_SYLLABLES}]"), UNSPACED_SYLLABLE),
    (re.compile(f"[{UNSPACED_LETTERS}]"), UNSPACED_LETTER),
    (re.compile("[\u30a1-\u30fa\u30fc]"), KATAKANA),
]
# Accents, Hebrew and Arabic vowel points, joiners, variation selectors and skin tones.
_SILENT = re.compile(
    "[\u00ad\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u200c\u200d\u20e3\ufe00-\ufe0f"
    "\U0001f3fb-\U0001f3ff]"
)
# Letters that people type without their stroke, although Unicode does not take them apart.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe"})

# Laid out like a token, with the kind in place of the flags. Filled as characters are met,
# because describing all of Unicode would take seconds at each start.
CHARACTERS = np.zeros(0x110000, np.int64)


def fold(text: str) -> str:
    """`text` without case, accents or compatibility forms."""
    return _SILENT.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN)


def spelling_hash(folded: str) -> int:
    value = 0
    for character in folded:
        value = (value * BASE + ((ord(character) * 0x9E3779B97F4A7C15) >> 17)) & HASH_MASK
    return value


def describe(code_points: Iterable[int]) -> None:
    """Add these characters to `CHARACTERS`."""
    for code_point in code_points:
        folded = fold(chr(code_point))
        kind = _kind(chr(code_point))
        CHARACTERS[code_point] = (
            spelling_hash(folded) | len(folded) << HASH_BITS | kind << FLAG_SHIFT
        )


def _kind(written: str) -> int:
    if _SILENT.match(written):
        return MARK
    if "\U0001f1e6" <= written <= "\U0001f1ff":
        return FLAG_HALF
    if unicodedata.category(written) in ("So", "Cn"):  # unassigned: most likely a newer emoji
        return _SIGNS.get(written, EMOJI)
    character = unicodedata.normalize("NFKC", written)[0]
    category = unicodedata.category(character)
    if character in _SIGNS:
        return _SIGNS[character]
    if character.isspace():
        return SPACE
    if category[0] == "M":
        return MARK
    if category[0] == "N":
        return DIGIT
    if category[0] != "L":
        return PUNCTUATION
    for script, kind in _SCRIPTS:
        if script.match(character):
            return kind
    return {"Ll": LOWER, "Lu": CAPITAL_LETTER, "Lt": CAPITAL_LETTER}.get(category, CASELESS_LETTER)


describe(range(128))
