"""The limits of a search for patterns, and its result."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ethomine.core.units import resolve_support_count
from ethomine.stats.design import PermutationDesign

DEFAULT_MAX_LENGTH = 500
DEFAULT_MAX_GAPPED_LENGTH = 8
MAX_CANDIDATES = 200_000
MAX_PRESENCE_BITS = 400_000_000
"""The largest number of candidates × sequences that is tested."""


@dataclass(frozen=True)
class SymbolPatternSearch:
    """The parameters of a search for patterns.

    Attributes
    ----------
    group_codes
        Each sequence's group, as an index into the sorted `group_names`.
    rankings
        One row a ranking by δ: its group, the other group (-1 for the rest), its minimum support.
    min_support
        The minimum pooled support of a candidate for the test.
    """

    group_names: list[str]
    group_codes: NDArray[np.int32]
    rankings: NDArray[np.int32]
    min_length: int
    max_length: int
    min_support: int
    max_candidates: int
    top: int

    @classmethod
    def from_options(
        cls,
        groups: NDArray,
        designs: list[PermutationDesign],
        length: tuple[int, int] | None,
        min_support: int | str | None,
        top: int,
        skip: int,
    ) -> SymbolPatternSearch:
        """Resolve the defaults. The candidates depend on the sizes of `groups`, not the labels."""
        names, group_codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        index = {name: i for i, name in enumerate(names)}
        rankings = [
            (
                index[name],
                index[design.get_other_name(i)] if len(design.group_names) == 2 else -1,
                resolve_support_count(min_support or 1, int(sizes[index[name]])),
            )
            for design in designs
            for i, name in enumerate(design.group_names)
        ]
        default = max(2, min(resolve_support_count("10%", len(groups)), int(sizes.min()) // 2))
        return cls(
            names.tolist(),
            group_codes.astype(np.int32),
            np.array(rankings, np.int32).reshape(-1, 3),
            *(length or (1, DEFAULT_MAX_GAPPED_LENGTH if skip else DEFAULT_MAX_LENGTH)),
            min_support=resolve_support_count(min_support or default, len(groups)),
            max_candidates=min(MAX_CANDIDATES, MAX_PRESENCE_BITS // len(groups)),
            top=top,
        )

    @property
    def limits(self) -> tuple[int, int, int]:
        """The minimum pooled support, minimum length and maximum length of a candidate."""
        return self.min_support, self.min_length, self.max_length

    def tighten_limits(self, min_support: int) -> SymbolPatternSearch:
        """Admit fewer candidates: first by support, up to half the sequences, then by length."""
        half, min_support = (len(self.group_codes) + 1) // 2, max(min_support, self.min_support + 1)
        if self.min_support < half:
            return replace(self, min_support=min(min_support, half))
        if self.max_length > self.min_length:
            return replace(self, max_length=max(self.min_length, self.max_length * 2 // 3))
        return replace(self, min_support=min_support)


@dataclass(frozen=True)
class PatternList:
    """Patterns, with the packed `bits` of the sequences that contain each.

    The symbols of row i are ``codes[offsets[i]:offsets[i + 1]]``.
    """

    codes: NDArray
    offsets: NDArray[np.int64]
    bits: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.bits)

    def get_pattern(self, row: int) -> NDArray:
        """Return the codes of `row`."""
        return self.codes[self.offsets[row] : self.offsets[row + 1]]


@dataclass(frozen=True)
class FoldedPatterns(PatternList):
    """Mined patterns. Row i represents its prefixes of ``min_lengths[i]`` or more symbols.

    All those prefixes occur at the same positions.

    Attributes
    ----------
    support
        Rows × groups.
    is_candidate
        Whether the row is tested. The other rows serve only the ranking by δ.
    limits
        The final `SymbolPatternSearch.limits`.
    """

    min_lengths: NDArray[np.int32]
    support: NDArray[np.int32]
    is_candidate: NDArray[np.bool_]
    limits: tuple[int, int, int]

    def select_candidates(self) -> PatternList:
        """Return the longest pattern of each row that is tested."""
        lengths = np.diff(self.offsets)
        offsets = np.cumulative_sum(lengths[self.is_candidate], include_initial=True)
        codes = self.codes[self.is_candidate.repeat(lengths)]
        return PatternList(codes, offsets, self.bits[self.is_candidate])
