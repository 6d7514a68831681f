"""Dropping words before anything else sees them."""

import random
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import msgspec
import numpy as np

from streamgeo.compiled import Ints
from streamgeo.errors import SettingsError
from streamgeo.posts.events import Post
from streamgeo.text.alphabet import UNSPACED_LETTERS, UNSPACED_SYLLABLES, fold
from streamgeo.text.tokens import FLAG_SHIFT, GLUED, JOINS, MENTION, Documents, whole_words

_SPEC = re.compile(r"(uniform|random)(-vocab)?:(\d{1,9})")
# Where a script has no spaces, two syllables or four letters stand for a word.
_WORD = re.compile(
    f"[#@]\\S+|[{UNSPACED_SYLLABLES}]{{1,2}}|[{UNSPACED_LETTERS}]{{1,4}}"
    f"|[^\\s{UNSPACED_SYLLABLES}{UNSPACED_LETTERS}]+"
)
_NOT_A_LETTER = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Subsampling:
    """Drops one word in `every`: from each post, or from the vocabulary as a whole."""

    uniform: bool
    of_vocabulary: bool
    every: int

    @classmethod
    def parse(cls, spec: str) -> "Subsampling":
        match = _SPEC.fullmatch(spec.strip().lower())
        if not match or int(match[3]) < 2:
            raise SettingsError(
                f"cannot subsample by {spec!r}: give uniform:N, random:N, uniform-vocab:N "
                "or random-vocab:N, where N is 2 or more"
            )
        return cls(match[1] == "uniform", bool(match[2]), int(match[3]))

    def __str__(self) -> str:
        pattern = "uniform" if self.uniform else "random"
        return f"{pattern}{'-vocab' if self.of_vocabulary else ''}:{self.every}"

    def drop_words(self, post: Post) -> Post:
        """The post without its dropped words. The choice follows its id, so a replay repeats it."""
        if post.subsampled or self.of_vocabulary:
            return post
        drops_next = self._dropper(post.id)
        kept: list[str] = []
        dropped: list[str] = []
        for word in _WORD.findall(post.text):
            (dropped if drops_next() else kept).append(word)
        tags, mentions = post.tags, post.mentions
        if tags or mentions:
            # A tag or mention that the text spells shares that word's fate.
            kept_letters = {_letters(word) for word in kept}
            lost = [_letters(word) for word in dropped]
            lost_marked = " ".join(_letters(word) for word in dropped if "#" in word or "@" in word)

            def stays(name: str) -> bool:
                letters = _letters(name)
                if letters in kept_letters:
                    return True
                return letters not in lost and letters not in lost_marked and not drops_next()

            tags = [tag for tag in tags if stays(tag)]
            # A network may list a mention by an id that the text does not show.
            lost_handle = any("@" in word for word in dropped)
            mentions = [
                handle
                for handle in mentions
                if (_letters(handle) in kept_letters if lost_handle else stays(handle))
            ]
        return msgspec.structs.replace(
            post, text=" ".join(kept), tags=tags, mentions=mentions, subsampled=True
        )

    def drop_vocabulary(self, tokens: Documents, vocabulary: Ints) -> Documents:
        """The tokens without the dropped entries of `vocabulary` (word hashes, in its own order).

        A word outside the vocabulary is dropped by its hash, as in the random form.
        """
        if not self.of_vocabulary or not len(tokens.values):
            return tokens
        words = whole_words(tokens).values
        dropped = (words >> 12) % self.every == 0
        if self.uniform:
            dropped &= ~np.isin(words, vocabulary)
            dropped |= np.isin(words, vocabulary[self.every - 1 :: self.every])
        flags = tokens.values >> FLAG_SHIFT
        word_of_token = np.cumsum(flags & (GLUED | MENTION) == 0)
        gone = np.append(False, dropped)[word_of_token] & (flags & MENTION == 0)
        # The words on either side of a gap are no phrase.
        values = tokens.values & ~(np.append(False, gone[:-1]) * (JOINS << FLAG_SHIFT))
        return Documents(values, tokens.offsets).keep(~gone)

    def _dropper(self, post_id: str) -> Callable[[], bool]:
        """Says, for one word after another, whether it is dropped."""
        chance = random.Random(zlib.crc32(post_id.encode(errors="replace"))).random
        if not self.uniform:
            return lambda: chance() * self.every < 1
        position = count(int(chance() * self.every))
        return lambda: next(position) % self.every == 0


def _letters(word: str) -> str:
    return _NOT_A_LETTER.sub("", fold(word))
