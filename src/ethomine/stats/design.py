"""Which observations are independent, and which group labels are exchangeable."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list, suggest_closest_name

MAX_GROUPS = 50
REST = "the rest"


@dataclass(frozen=True)
class PermutationDesign:
    """One comparison, as cells. A cell is the observations of one unit in one group.

    The test permutes group labels within blocks. A unit that occurs in several groups is a block
    by itself, and so is compared with itself. The other units form a block for each set of strata.

    Attributes
    ----------
    group_names
        The reference, if any, is last.
    observation_group
        Each observation's index in `group_names`, or -1 if it is excluded.
    cell_weights
        Cells × observations: the matrix that takes the mean of each cell.
    group, block, unit
        Indices for each cell. Cells are sorted by block.
    by_observation
        If cells differ in size, the same comparison with each observation as a cell.
    """

    group_names: list[str]
    observation_group: NDArray[np.intp]
    cell_weights: sparse.csr_array
    group: NDArray[np.intp]
    block: NDArray[np.intp]
    unit: NDArray[np.intp]
    by_observation: PermutationDesign | None = None

    @classmethod
    def from_observations(cls, rows: pd.DataFrame, group_names: list[str]) -> PermutationDesign:
        """Build the design of the `rows` (`unit`, `stratum`, `group`) in `group_names`."""
        groups, keys = pd.Index(group_names).get_indexer(rows["group"]), ["group", "block", "unit"]
        rows = rows.assign(group=groups, row=np.arange(len(rows)))[groups >= 0]
        is_mixed = rows.groupby(["unit", "stratum"])["group"].transform("nunique") > 1
        is_paired = is_mixed.groupby(rows["unit"]).transform("any")
        # A unit that changes group only along with its stratum counts once, in its first stratum.
        first_group = rows.sort_values("stratum").groupby("unit")["group"].transform("first")
        rows = rows[is_mixed | (~is_paired & (rows["group"] == first_group[rows.index]))]
        strata = rows.groupby("unit")["stratum"].agg(lambda codes: str(sorted(set(codes))))
        rows["strata"] = rows["unit"].map(strata.astype(str))
        rows["paired_unit"] = rows["unit"].where(is_paired, -1)
        rows["block"] = rows.groupby(["paired_unit", "strata"]).ngroup()
        by_cell = rows.groupby(["block", "unit", "group"])
        stratum_size = rows.groupby(["unit", "group", "stratum"])["row"].transform("size")
        weight = 1 / (stratum_size * by_cell["stratum"].transform("nunique"))
        cells = by_cell.size().index.to_frame(index=False)
        shape = len(cells), len(groups)
        weights = sparse.csr_array((weight, (by_cell.ngroup(), rows["row"])), shape=shape)
        design = cls(group_names, groups, weights, *(cells[key].to_numpy(np.intp) for key in keys))
        if by_cell.size().nunique() == 1:
            return design
        rows["block"] = rows.groupby(["paired_unit", "stratum"]).ngroup()
        rows = rows.sort_values(["block", "unit", "group"], kind="stable")
        weights = sparse.eye_array(len(groups), format="csr")[rows["row"].to_numpy()]
        columns = (rows[key].to_numpy(np.intp) for key in keys)
        return replace(design, by_observation=cls(group_names, groups, weights, *columns))

    @property
    def tested_groups(self) -> list[int]:
        """The groups that are each tested against all others. Of two, the first suffices."""
        return [0] if len(self.group_names) == 2 else list(range(len(self.group_names)))

    def get_other_name(self, group: int) -> str:
        """Return the name of what `group` is compared with."""
        return self.group_names[1 - group] if len(self.group_names) == 2 else REST

    @property
    def paired_unit_count(self) -> int:
        """The number of units that are compared with themselves."""
        return int((np.bincount(self.unit) > 1).sum())

    @property
    def min_p_value(self) -> float:
        """The smallest p-value that this number of units can give."""
        counts = pd.crosstab(self.block, self.group).to_numpy()
        counts = counts[(counts > 0).sum(axis=1) > 1]
        log_labellings = sum(
            math.lgamma(row.sum() + 1) - sum(math.lgamma(n + 1) for n in row) for row in counts
        )
        # Labellings that only swap equally large groups give the same maximum |z|.
        _, ties = np.unique(counts, axis=1, return_counts=True)
        return min(1.0, round(math.exp(sum(math.lgamma(n + 1) for n in ties) - log_labellings), 12))

    def centre_by_block(self, values: NDArray) -> NDArray:
        """Subtract each block's mean from `values`, which has a row for each cell."""
        starts, sizes = np.unique(self.block, return_index=True, return_counts=True)[1:]
        return values - (np.add.reduceat(values, starts) / sizes[:, None])[self.block]


def build_designs(
    groups: ArrayLike,
    units: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    reference: str | None = None,
) -> list[PermutationDesign]:
    """Return the comparisons of a study: all groups at once, or each with the `reference`.

    Parameters
    ----------
    groups, units, strata
        For each observation: its group; the animal or replicate that it comes from (by default
        each is independent); and the year, site or batch within which it is compared.
    """
    rows = pd.DataFrame({"group": pd.Series(np.asarray(groups)).astype(str)})
    rows["unit"] = np.arange(len(rows)) if units is None else _encode_labels(units)
    rows["stratum"] = 0 if strata is None else _encode_labels(strata)
    names = sorted(rows["group"].unique())
    if len(names) < 2:
        listing = format_name_list(names) or "none"
        message = f"There is only one group to compare ({listing}), and two are needed."
        raise EthomineError(message, ErrorCode.INSUFFICIENT_DATA, key="compare")
    check_group_count(names)
    if reference is not None and reference not in names:
        message = f"`reference` {reference!r} is no group. {suggest_closest_name(reference, names)}"
        raise EthomineError(message, ErrorCode.UNKNOWN_NAME, key="reference", candidates=names)
    pairs = [[name, reference] for name in names if reference not in (None, name)] or [names]
    designs = [PermutationDesign.from_observations(rows, [*map(str, pair)]) for pair in pairs]
    for design in designs:
        if not design.centre_by_block(design.group[:, None]).any():
            message = (
                f"The groups {format_name_list(design.group_names)} are wholly confounded with "
                "`within`: none of its values has more than one of them. Remove or change `within`."
            )
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key="within")
    return designs


def check_group_count(names: list[str]) -> None:
    """Raise an error if there are more than `MAX_GROUPS` group `names`."""
    if len(names) > MAX_GROUPS:
        message = (
            f"There are {len(names):,} groups ({format_name_list(names, 4)}), and the limit is "
            f"{MAX_GROUPS}. `compare` should name a category such as sex; `recode` merges values."
        )
        raise EthomineError(message, ErrorCode.LIMIT_EXCEEDED, key="compare")


def _encode_labels(labels: ArrayLike) -> NDArray[np.intp]:
    return pd.factorize(pd.Series(np.asarray(labels)), sort=True, use_na_sentinel=False)[0]


def normalise_groups(values: pd.Series, column: str) -> pd.Series:
    """Return the `values` of a group `column` as text, with each spelling of "unknown" missing.

    >>> normalise_groups(pd.Series(["m", "u", "", "f"]), "animal_sex").dropna().tolist()
    ['m', 'f']
    """
    unknown = ["", "?", "na", "n/a", "unknown"]
    unknown += ["u", "unk", "undetermined"] if "sex" in column.casefold() else []
    texts = values.convert_dtypes().astype("str")
    return texts.mask(texts.str.strip().str.casefold().isin(unknown))
