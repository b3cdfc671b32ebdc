"""Unify the spellings of a category, such as ``Male``, ``male`` and ``MALE``."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from ethomine.cleaning.columns import values
from ethomine.cleaning.columns.words import define_words, has_word
from ethomine.core.errors import format_name_list

MAX_CATEGORIES = 10_000
"""A column with more distinct values is free text."""

_UNKNOWN_SEX = {*values.MISSING_VALUES, "u", "unk", "unknown", "undetermined", "nd", "unsexed"}
_SEX_CODES = {"m": "male", "f": "female"}
GENOTYPE_WORDS = define_words(
    "geno genotype genotypes genotyp genotipo allele alleles haplotype locus"
)
_ID_NAME = r"(^|_)(id|identifier|tag|ring|band|chip|rfid|transponder|serial)(_no|_number)?$"


def is_id_name(name: str) -> bool:
    """Return whether a column's `name` indicates identifiers, which are kept verbatim."""
    return bool(re.search(_ID_NAME, name))


def count_spellings(column: pa.DictionaryArray) -> dict[str, int] | None:
    """Count the rows with each value of `column`, or return None for free text."""
    counts = np.bincount(column.indices.drop_null().to_numpy(), minlength=len(column.dictionary))
    if len(used := np.flatnonzero(counts)) > MAX_CATEGORIES:
        return None
    return dict(zip(column.dictionary.take(used).to_pylist(), counts[used].tolist(), strict=True))


def choose_respellings(name: str, counts: Mapping[str, int]) -> dict[str, str | None]:
    """Map each rarer spelling in the column `name` to the commonest, and an unknown sex to None.

    Codes of one or two letters, and genotypes, keep their case: `Aa` is not `aa`.

    >>> choose_respellings("sex", {"male": 3, "MALE": 1, "M": 1, "u": 2})
    {'MALE': 'male', 'M': 'male', 'u': None}
    """
    if len(counts) > MAX_CATEGORIES or has_word(name, GENOTYPE_WORDS):
        return {}
    variants: dict[str | None, list[str]] = defaultdict(list)
    for text in counts:
        folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
        if name == "sex":
            variants[None if folded in _UNKNOWN_SEX else _SEX_CODES.get(folded, folded)].append(
                text
            )
        else:
            variants[folded if len(folded) > 2 else text].append(text)
    replacements: dict[str, str | None] = {}
    for key, texts in variants.items():
        canonical = None if key is None else max(texts, key=lambda text: (counts[text], text))
        replacements |= {text: canonical for text in texts if text != canonical}
    return replacements


def apply_respellings(column: pa.Array, mapping: Mapping[str, str | None]) -> pa.DictionaryArray:
    """Replace the values of `column` by the `mapping` from `choose_respellings`."""
    return values.map_values(
        column, lambda texts: pa.array([mapping.get(t, t) for t in texts.to_pylist()], pa.string())
    )


def describe_similar_ids(ids: Iterable[str]) -> list[str]:
    """Return a remark, if some `ids` may be different spellings of one.

    >>> describe_similar_ids(["Ann", "ann", "7", "007"])
    ['These ids are kept apart: Ann and ann. If they are one animal, `recode` them.']
    """
    variants = defaultdict(list)
    for text in sorted(ids):
        folded = "".join(unicodedata.normalize("NFKC", text).casefold().split())
        variants[folded.removesuffix(".0").removesuffix(".")].append(text)
    names = format_name_list((" and ".join(texts) for texts in variants.values() if texts[1:]), 3)
    remark = f"These ids are kept apart: {names}. If they are one animal, `recode` them."
    return [remark] if names else []


def describe_respellings(name: str, mapping: Mapping[str, str | None]) -> list[str]:
    """Return a remark on the `mapping` that was applied to the column `name`, if it has entries."""
    pairs = sorted(mapping.items())
    changes = [f"{old[:30]!r} as {repr(new[:30]) if new else 'unknown'}" for old, new in pairs]
    return [f"In {name}, ethomine read {format_name_list(changes, 3)}."] if changes else []
