"""Cut short clips from a clean table, for the page's player.

A clip is JSON. Its `start` is in seconds, from 1970 for instants, and all else that is a time is
in seconds from `start`. It has some of these parts:

`bodies`
    For each animal, the focal one first, `times` and one line of positions for each body point.
`traces`
    For each sensor, `times` and `values`.
`lanes`
    Rows of a timeline, each with `marks` of start, end and label.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ethomine.core.times import INSTANT, to_seconds
from ethomine.report.charts import choose_palette
from ethomine.report.clip_motion import MotionCutter
from ethomine.report.content import ClipSet
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable, find_run_starts

type LabelTables = Mapping[str, CleanTable | pd.DataFrame]
"""Bouts (`session`, `animal`, `time` or `start`, `end`, `behaviour`) by the title of their lane."""
type Columns = dict[str, np.ndarray]

CONTEXT_FRACTION, MIN_CONTEXT_SECONDS = 0.25, 1.0
"""A clip extends this far before and after its example."""
MAX_FAST_INTERVAL, MAX_FAST_SECONDS = 0.2, 10.0
"""A recording that is sampled this often is played in real time, so its examples are truncated."""
MAX_LANES, MAX_MARKS_PER_LANE = 8, 200
_DETAIL_PREFIXES = {"partner": " to ", "response": " → "}


class ClipSource:
    """A `recording`, and the `labels` that are drawn beneath each of its clips."""

    def __init__(self, recording: CleanTable, labels: LabelTables) -> None:
        self.recording, self.labels = recording, labels

    def cut_clips(
        self, examples: pd.DataFrame, labels: LabelTables, *, truncate: bool = True
    ) -> ClipSet:
        """Cut a clip for each of `examples`, in one pass over the recording.

        An example whose `animal` is empty is of the whole group. `labels` add to the source's.
        With `truncate`, a long example of a fast recording plays from its start only.
        """
        metadata = self.recording.metadata
        windows = self._compute_windows(examples, truncate)
        clips: list[dict[str, Any]] = [
            {"session": row.session, "animal": row.animal, "time": row.time, "end": row.end}
            | {"start": row.start, "duration": round(row.stop - row.start, 3), "lanes": []}
            for row in windows.itertuples()
        ]
        motion = MotionCutter(self.recording, clips)
        behaviours = set(metadata.behaviours or [])
        if metadata.kind == "tracks":
            for series in _iter_series(self.recording, motion.columns):
                for index, rows in _slice_series(series, windows):
                    motion.add_rows(index, series.animal, rows)
            motion.encode_clips()
        else:
            behaviours |= _add_lanes(clips, windows, self.recording, None)
        for title, table in {**self.labels, **labels}.items():
            behaviours |= _add_lanes(clips, windows, table, title)
        colours = choose_palette(behaviours)
        for table in self.labels.values():  # An analysis's labels keep the colours of its figures.
            if isinstance(table, CleanTable):
                colours |= choose_palette(table.metadata.behaviours or [])
        return ClipSet(
            clips=list(clips),
            timezone=metadata.timezone if self.recording.time_type == INSTANT else None,
            unit=motion.unit,
            bones=motion.infer_bones(),
            colours=colours,
        )

    def _compute_windows(self, examples: pd.DataFrame, truncate: bool) -> pd.DataFrame:
        """Return the examples in seconds, each with the `start` and `stop` of its clip."""
        time = to_seconds(examples["time"])
        end = np.fmax(time, to_seconds(examples["end"]))
        interval, duration = self._estimate_interval(), end - time
        if (
            truncate
            and 0 < interval <= MAX_FAST_INTERVAL
            and self.recording.metadata.kind == "tracks"
        ):
            duration = np.minimum(duration, MAX_FAST_SECONDS)
        context = np.maximum(CONTEXT_FRACTION * duration, max(MIN_CONTEXT_SECONDS, 2 * interval))
        start = np.where(time < 0, time - context, np.maximum(time - context, 0))
        windows = examples[list(SERIES_KEYS)].astype(str).fillna("").reset_index(drop=True)
        return windows.assign(time=time, end=end, start=start, stop=time + duration + context)

    def _estimate_interval(self) -> float:
        """Return the seconds between the first fixes of tracks, or the clock's resolution."""
        if self.recording.metadata.kind != "tracks":
            return self.recording.metadata.clock_resolution or 0
        chunk = next(self.recording.iter_chunks(["time"], rows=100_000), None)
        steps = np.diff(to_seconds(chunk["time"][:100_000].to_pandas())) if chunk else np.zeros(0)
        return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0


class _ClipSeries:
    """The `columns` of one animal in one session, with times in seconds."""

    def __init__(self, session: str, animal: str, columns: Columns) -> None:
        self.session, self.animal, self.columns = session, animal, columns


def _iter_series(table: CleanTable | pd.DataFrame, names: list[str]) -> Iterator[_ClipSeries]:
    """Yield each series of `table`, with `time` and those of `names` that it has."""
    if isinstance(table, pd.DataFrame) and "time" not in table:
        table = table.rename(columns={"start": "time"})
    names = [name for name in ["time", *names] if name in table]
    if isinstance(table, CleanTable):
        chunks = table.iter_chunks(names)
    else:
        rows = table.sort_values([*SERIES_KEYS, "time"])[[*SERIES_KEYS, *names]]
        chunks = iter([pa.Table.from_pandas(rows, preserve_index=False)])
    for chunk in chunks:
        columns = {name: _convert_column(chunk[name]) for name in names}
        starts = find_run_starts(chunk, SERIES_KEYS).tolist()
        for first, stop in zip(starts, [*starts[1:], len(chunk)], strict=False):
            session, animal = (chunk[key][first].as_py() or "" for key in SERIES_KEYS)
            rows = {name: values[first:stop] for name, values in columns.items()}
            yield _ClipSeries(session, animal, rows)


def _convert_column(values: pa.ChunkedArray) -> np.ndarray:
    """Return numbers and times as floats, and text as objects, with "" where it is missing."""
    kind = values.type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_timestamp(kind):
        return to_seconds(values.to_pandas())
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):  # An act can have several responses.
        values = pc.binary_join(values.cast(pa.list_(pa.string())), ", ")
    encoded = values.cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
    return np.array(encoded.dictionary.to_pylist(), object)[encoded.indices.to_numpy()]


def _slice_series(series: _ClipSeries, windows: pd.DataFrame) -> Iterator[tuple[int, Columns]]:
    """Yield the index of each of `windows` that `series` overlaps, and the rows that do."""
    indices = np.flatnonzero(windows["session"].array == series.session)
    start, stop = (windows[name].to_numpy()[indices] for name in ("start", "stop"))
    time = series.columns["time"]
    end = series.columns.get("end", time)
    first = np.maximum.accumulate(end).searchsorted(start)
    last = time.searchsorted(stop, "right")
    for position in np.flatnonzero(first < last):
        rows: Any = slice(first[position], last[position])
        if end is not time:
            rows = first[position] + np.flatnonzero(end[rows] >= start[position])
        yield int(indices[position]), {name: v[rows] for name, v in series.columns.items()}


def _add_lanes(
    clips: list[dict[str, Any]],
    windows: pd.DataFrame,
    table: CleanTable | pd.DataFrame,
    title: str | None,
) -> set[str]:
    """Add the rows of `table` to the timelines of `clips`. Return all of its behaviours.

    Labels, which have a `title`, make one lane. A recording makes a lane for each animal of its
    events, each reader of its detections, or each partner of its contacts.
    """
    lanes: dict[int, dict[str, list[list[Any]]]] = defaultdict(lambda: defaultdict(list))
    behaviours = set(table.metadata.behaviours or []) if isinstance(table, CleanTable) else set()
    kind = table.metadata.kind if isinstance(table, CleanTable) and not title else "labels"
    names = ["end", "behaviour"] if title else ["end", "duration", "behaviour", "partner", "reader"]
    for series in _iter_series(table, [*names, "response"] if kind == "events" else names):
        columns = series.columns
        end = columns.get("end", columns["time"])
        if "end" not in columns and "duration" in columns and columns["duration"].dtype == float:
            end = end + columns["duration"]
        columns["end"] = np.fmax(end, columns["time"])
        behaviours.update(columns.get("behaviour", ()))
        for index, rows in _slice_series(series, windows):
            clip = clips[index]
            for lane, row, label in _assign_lanes(kind, series.animal, clip["animal"], rows):
                start, stop = (round(rows[key][row] - clip["start"], 3) for key in ("time", "end"))
                lanes[index][title or lane].append([start, stop, *label])
    for index, clip in enumerate(clips):
        found = lanes[index] or ({title: []} if title else {})
        order = sorted(found, key=lambda lane: (lane != clip["animal"], -len(found[lane]), lane))
        if len(order) > MAX_LANES:
            clip["omitted_lanes"] = len(order) - MAX_LANES
        order = sorted(
            order[:MAX_LANES], key=lambda lane: (lane != clip["animal"], len(lane), lane)
        )
        clip["lanes"] += [
            {"name": lane, "marks": _thin_marks(found[lane]), "count": len(found[lane])}
            for lane in order
        ]
    return behaviours


def _assign_lanes(
    kind: str, animal: str, focal: str, rows: Columns
) -> Iterator[tuple[str, int, list[str]]]:
    """Yield the lane, index and label (behaviour, detail) of the `rows` that a clip shows."""
    count, is_focal = len(rows["time"]), animal == focal or not (animal and focal)
    if kind == "contacts":
        for row in np.flatnonzero(is_focal | (rows["partner"] == focal)).tolist():
            partner = rows["partner"][row]
            lane = f"{animal} – {partner}" if not focal else partner if is_focal else animal
            yield lane, row, [""]
    elif kind == "detections":
        for row in range(count if is_focal else 0):
            yield rows["reader"][row], row, [""]
    elif "behaviour" in rows and (is_focal or kind == "events"):
        prefixes = {name: text for name, text in _DETAIL_PREFIXES.items() if name in rows}
        for row in range(count):
            detail = "".join(f"{p}{rows[n][row]}" for n, p in prefixes.items() if rows[n][row])
            yield animal or "Group", row, [rows["behaviour"][row], detail]


def _thin_marks(marks: list[list[Any]]) -> list[list[Any]]:
    """Return at most `MAX_MARKS_PER_LANE` evenly spaced `marks`, in order of time."""
    return sorted(marks)[:: -(-len(marks) // MAX_MARKS_PER_LANE) or 1]
