"""The nearest of the choices to a word that is none of them."""

from bisect import bisect
from difflib import get_close_matches
from functools import lru_cache

MAX_LISTED = 20
MAX_COMPARED = 64  # choices, and letters of the word
_NEIGHBOURS = 2


def did_you_mean(word: str, choices: list[str]) -> str:
    return _nearest(word.casefold()[:MAX_COMPARED], tuple(choices))


@lru_cache(maxsize=256)  # a slip in a layout is one in every host
def _nearest(word: str, choices: tuple[str, ...]) -> str:
    by_folded, forwards, backwards = _index(choices)
    if len(by_folded) > MAX_COMPARED:  # a slip leaves a name's beginning or its end as it was
        close = _around(word, forwards) + [name[::-1] for name in _around(word[::-1], backwards)]
    else:
        close = forwards
    if best := get_close_matches(word, close, n=1):
        return f"did you mean {by_folded[best[0]]}?"
    listed = choices if len(choices) <= MAX_LISTED else (*choices[:MAX_LISTED], "…")
    return f"the choices are {', '.join(listed) or 'none'}"


@lru_cache(maxsize=16)
def _index(choices: tuple[str, ...]) -> tuple[dict[str, str], list[str], list[str]]:
    by_folded = {choice.casefold(): choice for choice in choices}
    return by_folded, sorted(by_folded), sorted(name[::-1] for name in by_folded)


def _around(word: str, names: list[str]) -> list[str]:
    place = bisect(names, word)
    return names[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]
