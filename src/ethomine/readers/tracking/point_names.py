"""Classify the names that users give to tracked points."""

import re

IS_UNOWNED = "_is_unowned"
"""An internal column that is true for the points that a tracker assigns to no animal."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ANATOMY = re.compile(
    "(left|right|mid|front|fore|hind|rear|[lr])?(nose|snout|nostril|head|ear|eye|pupil|mouth|lip"
    "|jaw|chin|tongue|whisker|neck|nape|body|spine|trunk|torso|chest|shoulder|hip|flank|belly|tail"
    "|paw|leg|foot|feet|toe|knee|ankle|elbow|wrist|hand|finger|digit|thorax|abdomen|wing|beak|fin"
    "|centroid)(s|base|tip|end|left|right|cent(er|re)|[lr])?"
)
_APPARATUS = re.compile(
    "(top|bottom|upper|lower)?(left|right)?(corner|arena|maze|wall|cage|tank|box|feeder|food|spout"
    "|port|lickport|lever|object|obj|shelter|nest|door|platform|ruler|landmark|led)s?"
)


def split_words(name: str) -> list[str]:
    """Split `name` at punctuation, digits and capitals.

    >>> split_words("LeftEar_2"), split_words("TL-corner")
    (['left', 'ear'], ['tl', 'corner'])
    """
    return [word.lower() for word in _WORD.findall(name)]


def is_anatomical(name: str) -> bool:
    """Test if `name` has a word for a part of the body, as ``tailbase`` has."""
    return any(map(_ANATOMY.fullmatch, split_words(name)))


def is_apparatus(name: str) -> bool:
    """Test if `name` has a word for a part of the apparatus, and none for a part of the body.

    >>> is_apparatus("corner_top_left"), is_apparatus("eye_corner")
    (True, False)
    """
    return any(map(_APPARATUS.fullmatch, split_words(name))) and not is_anatomical(name)
