"""Assign labelled windows to folds, in blocks that are held out together."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.classify.features.windows import FeatureWindows
from ethomine.analyses.classify.labels.bouts import get_review_mask
from ethomine.analyses.classify.schemas import BLOCKS, SUBJECT_KEYS, BlockMetadata
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.ranges import Indices
from ethomine.core.units import format_duration
from ethomine.intervals.algebra import find_overlapping
from ethomine.stats.folds import make_consecutive_folds, make_group_folds
from ethomine.storage.clean_table import find_column
from ethomine.storage.tables import read_table

NO_FOLD = -1
MIN_FOLD_COUNT = 3
MIN_SESSIONS_TO_BLOCK = 5
MAX_SIMULTANEOUS_FRACTION = 0.25

type SplitMasks = tuple[NDArray[np.bool_], NDArray[np.bool_]]


class BlockedFolds(NamedTuple):
    """A `BLOCKS` table, which gives the fold of a labelled window of any length."""

    table: pd.DataFrame
    metadata: BlockMetadata

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a stored `BLOCKS` table."""
        return cls(read_table(path), BLOCKS.read_metadata(path))

    @property
    def fold_count(self) -> int:
        """The number of folds, which is 0 if all labels are from review."""
        return int(self.table["fold"].to_numpy().max(initial=NO_FOLD)) + 1

    def assign_folds(self, windows: FeatureWindows) -> Indices:
        """Return each window's fold. That of a review window may be `NO_FOLD`."""
        keys = windows.keys
        if self.metadata.block_by != "time":
            joined = keys[SUBJECT_KEYS].merge(self.table, how="left")
            return joined["fold"].fillna(NO_FOLD).to_numpy(np.int64)
        folds, is_review = np.full(len(keys), NO_FOLD), get_review_mask(keys)
        midpoints = ((keys["start"] + keys["end"]) / 2).to_numpy()
        for session, all_rows in keys.groupby("session").indices.items():
            rows = np.extract(~is_review[all_rows], all_rows)
            blocks = self.table[self.table["session"] == session]
            index = np.searchsorted(blocks["start"].to_numpy()[1:], midpoints[rows], "right")
            folds[rows] = blocks["fold"].to_numpy()[index]
        return folds

    def split_windows(self, windows: FeatureWindows, test_folds: Collection[int]) -> SplitMasks:
        """Return the masks of the training and the test rows.

        Training also excludes each window that shares a labelled bout with a held-out block of
        time, or whose features depend on the same fixes as that block's features. Review windows
        are never test rows, and are training rows only outside the held-out blocks.
        """
        is_held_out, keys = np.isin(self.assign_folds(windows), list(test_folds)), windows.keys
        is_train, is_test = ~is_held_out, is_held_out & ~get_review_mask(keys)
        if self.metadata.block_by == "time":
            max_scale = max((feature.scale for feature in windows.features), default=1)
            margin = (max_scale - 1) * keys["window"]
            start = np.minimum(keys["start"] - margin, keys["bout_start"]).to_numpy() + 1e-3
            end = np.maximum(keys["end"] + margin, keys["bout_end"]).to_numpy() - 1e-3
            test_blocks = self.table[self.table["fold"].isin(test_folds)].set_index("session")
            for session, blocks in test_blocks[["start", "end"]].groupby("session"):
                rows = (keys["session"] == session).to_numpy()
                is_train[rows] &= ~find_overlapping(start[rows], end[rows], blocks.to_numpy())
        return is_train, is_test


def create_too_few_blocks_error(reason: str) -> EthomineError:
    """Return the error for labels that cannot be cross-validated."""
    message = f"Too few blocks to test a classifier on: {reason}"
    return EthomineError(message, ErrorCode.INSUFFICIENT_DATA, key="block_by")


def build_blocked_folds(
    windows: FeatureWindows,
    fold_count: int,
    block_by: str | None = None,
    replicate: str | None = None,
    animals: pd.DataFrame | None = None,
) -> BlockedFolds:
    """Divide the labelled `windows` of the longest length in use into folds.

    `block_by` and `replicate` are the study's keys. `animals` gives each animal's replicate.
    Review windows do not affect the folds, and with no other windows there are none.
    """
    is_review, all_keys = get_review_mask(windows.keys), windows.keys
    if is_review.all():
        return BlockedFolds(BLOCKS.to_arrow().empty_table().to_pandas(), BlockMetadata(block_by=""))
    windows = windows.select_rows(~is_review) if is_review.any() else windows
    keys = windows.keys.assign(seconds=windows.label_seconds.sum(axis=1))
    if block_by is None:
        use_replicate = replicate and _can_hold_out_replicates(windows, replicate, animals)
        block_by = "replicate" if use_replicate else _choose_default_blocking(windows)
    extent = {"start": "min", "end": "max"}
    if block_by == "time":
        slots = keys.groupby(["session", "number"]).agg(extent | {"seconds": "sum"})
        slots["fold"] = make_consecutive_folds(slots["seconds"], fold_count)
        table = slots.groupby(["session", "fold"]).agg(extent).reset_index().assign(animal="")
        coverage = f"{len(slots)} of the longest window ({format_duration(keys['window'].max())})"
        advice = "Label more time, or set shorter `windows`."
    else:
        if block_by == "replicate":
            block_by, keys = _join_replicates(keys, replicate or "animal", animals)
            _, all_keys = _join_replicates(all_keys, replicate or "animal", animals)
        keys["fold"] = make_group_folds(keys[block_by].astype("str").fillna(""), fold_count)
        # A subject that has only review labels is held out with the rest of its unit.
        units = keys[[block_by, "fold"]].drop_duplicates()
        by_subject = all_keys.merge(units, on=block_by).groupby(SUBJECT_KEYS)
        table = by_subject.agg(extent | {"fold": "first"}).reset_index()
        coverage = f"{keys[block_by].nunique(dropna=False)} by {block_by}"
        advice = "Label more of them, or set `block_by: time`."
    is_simultaneous = block_by != "time" and _has_simultaneous_units(windows, keys["fold"])
    folds = BlockedFolds(table, BlockMetadata(block_by=block_by, is_simultaneous=is_simultaneous))
    if folds.fold_count < MIN_FOLD_COUNT:
        raise create_too_few_blocks_error(
            f"the labels cover {coverage}, and at least {MIN_FOLD_COUNT} are needed. {advice}"
        )
    splits = (folds.split_windows(windows, [fold]) for fold in range(folds.fold_count))
    has_label = windows.label_seconds > 0
    is_testable = [has_label[train].any(0) & has_label[test].any(0) for train, test in splits]
    if np.any(is_testable, axis=0).sum() < 2:
        raise create_too_few_blocks_error(
            f"holding out by {block_by}, fewer than two behaviours occur both in a block and, in a "
            "separate bout, outside it. Label several bouts of each behaviour, or set another "
            "`block_by`."
        )
    return folds


def _has_simultaneous_units(windows: FeatureWindows, units: pd.Series) -> bool:
    """Return whether many windows coincide with those of other `units`, given network features."""
    slots = units.groupby([windows.keys["session"], windows.keys["number"]])
    is_frequent = (slots.transform("nunique") > 1).mean() > MAX_SIMULTANEOUS_FRACTION
    return bool(is_frequent) and any(feature.is_social for feature in windows.features)


def _can_hold_out_replicates(
    windows: FeatureWindows, replicate: str, animals: pd.DataFrame | None
) -> bool:
    """Return False if replicates are single animals observed at once, whose labels would leak."""
    column, keys = _join_replicates(windows.keys, replicate, animals)
    is_one_animal = keys["animal"].groupby([keys["session"], keys[column]]).nunique().max() == 1
    is_group = column == "animal" and (keys["animal"] == "").all()
    return not (is_group or (is_one_animal and _has_simultaneous_units(windows, keys[column])))


def _choose_default_blocking(windows: FeatureWindows) -> str:
    if windows.keys["session"].nunique() >= MIN_SESSIONS_TO_BLOCK:
        return "session"
    has_label = pd.DataFrame(windows.label_seconds > 0).groupby(windows.keys["animal"]).any()
    # If each animal has one label, a model that is tested on other times need only identify it.
    return "animal" if (has_label.sum(axis=1) == 1).all() else "time"


def _join_replicates(
    keys: pd.DataFrame, replicate: str, animals: pd.DataFrame | None
) -> tuple[str, pd.DataFrame]:
    """Return the name of the `replicate` column, and `keys` with that column."""
    animals = keys[SUBJECT_KEYS] if animals is None else animals
    if (column := find_column(replicate, list(animals), "replicate")) in SUBJECT_KEYS:
        return column, keys
    join_keys = ["session"] if (keys["animal"] == "").all() else SUBJECT_KEYS
    units = animals[[*join_keys, column]].drop_duplicates()
    if units.duplicated(join_keys).any():
        raise EthomineError(
            f"The labels describe whole groups, but animals of one session differ in {column!r}. "
            "Set `block_by: session` or `block_by: time`.",
            ErrorCode.INVALID_STUDY,
            key="block_by",
            candidates=["session", "time"],
        )
    return column, keys[[*SUBJECT_KEYS, "start", "end"]].merge(units, how="left", on=join_keys)
