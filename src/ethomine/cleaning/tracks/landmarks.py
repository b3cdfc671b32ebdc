"""Find the landmarks among body points: fixed points of the apparatus, such as arena corners.

A name is a landmark in every session or in none. Names of anatomy are never landmarks, since a
head-fixed animal's nose does not move either. Names of apparatus always are. Any other point is a
landmark if it stays put in most of the series in which the rest of the body travels.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.cleaning.kinds.base import CleaningContext
from ethomine.cleaning.rows import LINE, RowSet, rank_groups
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list, suggest_closest_name
from ethomine.readers.tracking.point_names import IS_UNOWNED, is_anatomical, is_apparatus
from ethomine.storage.clean_metadata import Landmark

LANDMARK = "a fixed landmark, not the animal"
UNOWNED_POINT = "a point of no animal that is not a landmark"
MAX_RELATIVE_SPREAD = 0.05
"""A point is fixed if its spread is below this fraction of the widest spread, or of the scene."""
MIN_POINT_ROWS, SAMPLED_ROWS = 10, 1000
_SPREAD_QUANTILES = {"spread": 0.75, "wide_spread": 0.98}
"""The first tolerates a landmark's false detections, and the second an animal that mostly rests."""
_KEYS = ["session", "animal", "point"]
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def summarise_points(rows: RowSet) -> pd.DataFrame:
    """Return the row count, median position and spreads of each point of each series.

    A spread is a quantile of the distance from the median. Rows are sampled by line number, so the
    result does not depend on their order.
    """
    groups, keys = rank_groups(rows.table, _KEYS)
    counts, x, y = np.bincount(groups), rows.get_floats("x"), rows.get_floats("y")
    is_sampled = rows[LINE].to_numpy() * _GOLDEN_RATIO % 1 * counts[groups] <= SAMPLED_ROWS
    is_sampled &= (x != 0) | (y != 0)
    sample = pd.DataFrame({"x": x[is_sampled], "y": y[is_sampled]}, groups[is_sampled])
    medians = sample.groupby(level=0).median()
    offsets = sample.to_numpy() - medians.loc[sample.index].to_numpy()
    distances = pd.Series(np.hypot(*offsets.T), sample.index).groupby(level=0)
    spreads = {name: distances.quantile(level) for name, level in _SPREAD_QUANTILES.items()}
    is_unowned = np.zeros(len(counts), bool)
    if IS_UNOWNED in rows:
        is_unowned[groups[np.asarray(rows[IS_UNOWNED].fill_null(False))]] = True
    summary = keys.to_pandas().assign(rows=counts, is_unowned=is_unowned)
    return summary.join(medians.assign(**spreads), how="inner").dropna(subset="point")


def locate_landmarks(summaries: Iterable[pd.DataFrame], context: CleaningContext) -> None:
    """Set `context.metadata.landmarks` from the `summarise_points` of every partition."""
    points = pd.concat(summaries).sort_values("rows", kind="stable")
    points = points.drop_duplicates(_KEYS, keep="last").sort_values(_KEYS, ignore_index=True)
    if points.empty:
        return
    positions = points.groupby("session")[["x", "y"]]
    extents = positions.transform("max") - positions.transform("min")
    points["tolerance"] = MAX_RELATIVE_SPREAD * np.hypot(extents["x"], extents["y"])
    names, remarks = _choose_names(points, context), context.metadata.remarks
    selected = points[points["point"].isin(names)]
    for (session, name), group in selected.groupby(["session", "point"]):
        position = group[["x", "y"]].median()
        is_shared = (group[["x", "y"]] - position).abs().max(axis=1) <= group["tolerance"] / 5
        entries = [(None, *position)] if is_shared.all() else group[["animal", "x", "y"]].to_numpy()
        context.metadata.landmarks += [
            Landmark(session=str(session), animal=animal, name=str(name), x=x, y=y)
            for animal, x, y in entries
        ]
    if len(moving := selected.loc[selected["spread"] > selected["tolerance"]]):
        places = format_name_list(moving["point"] + " in " + moving["session"], 3)
        remarks.append(
            f"Some landmarks move, and were placed at their median position: {places}. If they "
            "are parts of the animal, list the true landmarks in `landmarks`, or set it to `none`."
        )


def _choose_names(points: pd.DataFrame, context: CleaningContext) -> set[str]:
    """Return the names that the study lists, or else those that are recognised."""
    dataset, known = context.dataset, set(points["point"])
    scale_points = dataset.scale.points or [] if dataset.scale else []
    listed = dataset.landmarks if isinstance(dataset.landmarks, list) else []
    for key, names in (("landmarks", listed), ("scale", scale_points)):
        for name in (name for name in names if name not in known):
            message = f"`{key}` names the point {name!r}, which is never detected. "
            message += suggest_closest_name(name, sorted(known))
            raise EthomineError(message, ErrorCode.UNKNOWN_NAME, key=key, candidates=sorted(known))
    recognised = _recognise_names(points) if dataset.landmarks != "none" else set()
    if listed and (unlisted := sorted(recognised - {*listed, *scale_points})):
        context.metadata.remarks.append(
            f"Some points look fixed, and are taken as parts of the animal since `landmarks` omits "
            f"them: {format_name_list(unlisted, 5)}. If they are landmarks, add them."
        )
    return {*(listed or recognised), *scale_points}


def _recognise_names(points: pd.DataFrame) -> set[str]:
    names, unowned = set(points["point"]), points[points["is_unowned"]]
    is_fixed = (unowned["spread"] <= unowned["tolerance"]).groupby(unowned["point"]).mean() > 0.5
    apparatus = {name for name in names if is_apparatus(name)} | set(is_fixed.index[is_fixed])
    apparatus = set() if apparatus == names else apparatus
    votes = dict.fromkeys((name for name in names - apparatus if not is_anatomical(name)), 0)
    owned = points[~points["is_unowned"] & (points["rows"] >= MIN_POINT_ROWS)]
    owned = owned[~owned["point"].isin(apparatus)]
    for _, series in owned.groupby(["session", "animal"]) if votes else ():
        is_stationary = _find_stationary_points(series)
        for name, vote in zip(series["point"], is_stationary, strict=False):
            if name in votes:
                votes[name] += 1 if vote else -1
    return apparatus | {name for name, balance in votes.items() if balance > 0}


def _find_stationary_points(series: pd.DataFrame) -> Sequence[bool]:
    """Return which points of one series stay put, or nothing if the body does not travel.

    The body travels if its points spread further than their median positions lie apart. Rare
    excursions count only if they are made by several points, and by most of them or by anatomy:
    those of fewer points are false detections.
    """
    positions, verdicts = series[["x", "y"]].to_numpy(), []
    for name in _SPREAD_QUANTILES:
        spread = series[name].to_numpy()
        is_fixed = spread < MAX_RELATIVE_SPREAD * spread.max()
        moving = series["point"][~is_fixed]
        is_body = len(moving) > 1 and (is_fixed.mean() < 0.5 or any(map(is_anatomical, moving)))
        if name == "wide_spread" and not is_body:
            continue
        if np.median(spread[~is_fixed]) > np.hypot(*np.ptp(positions[~is_fixed], axis=0)):
            verdicts.append(is_fixed)
    return np.any(verdicts, axis=0).tolist() if verdicts else []


def reject_landmarks(rows: RowSet, landmarks: Sequence[Landmark]) -> None:
    """Reject the rows of `landmarks`, and of any other point that belongs to no animal."""
    if landmarks:
        names = pa.array({landmark.name for landmark in landmarks}, pa.string())
        rows.reject(pc.is_in(rows["point"], names), LANDMARK)
    if IS_UNOWNED in rows:
        rows.reject(rows[IS_UNOWNED], UNOWNED_POINT)
