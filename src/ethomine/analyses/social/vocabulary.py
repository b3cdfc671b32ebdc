"""The usual names of winning and losing behaviours, and of the column of observed groups."""

import re
from collections.abc import Iterable

GROUP_COLUMNS = ("group", "group_id", "flock", "flock_id", "party", "subgroup")
_WIN = re.compile(
    r"\b(wins?|won|chas(e|es|ing)|bit(e|es|ing)|attack(s|ing)?|threat(s|en|ens|ening)?|"
    r"supplant(s|ing)?|displac(e|es|ing|ement)|lung(e|es|ing)|fight(s|ing)?|peck(s|ing)?|"
    r"aggress(ion|ive)|contest|charg(e|es|ing))\b"
)
_LOSS = re.compile(
    r"\b(los(e|es|s|t)|fle(e|es|eing|d)|submi(t|ts|ssion|ssive)|subordinate|avoid(s|ing|ance)?|"
    r"retreat(s|ing)?|yield(s|ing)?|cower(s|ing)?)\b"
)
_EXCLUDED = re.compile(r"\b(play\w*|no|non|not|self|receiv\w+|being)\b")


def classify_contest_codes(codes: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the `codes` that name a win, and those that name a loss.

    >>> classify_contest_codes(["Bite/Fighting", "play_chase", "Flee", "Groom"])
    (['Bite/Fighting'], ['Flee'])
    """
    words = {code: code.casefold().replace("_", " ") for code in sorted(codes)}
    words = {code: text for code, text in words.items() if not _EXCLUDED.search(text)}
    losses = [code for code, text in words.items() if _LOSS.search(text)]
    return [code for code in words if _WIN.search(words[code]) and code not in losses], losses


def find_group_column(columns: Iterable[str], animal_columns: Iterable[str]) -> str | None:
    """Return a column that names observed groups. One that is constant for each animal does not.

    >>> find_group_column(["group", "flock"], animal_columns=["group"])
    'flock'
    """
    candidates = set(columns) - set(animal_columns)
    return next((name for name in GROUP_COLUMNS if name in candidates), None)
