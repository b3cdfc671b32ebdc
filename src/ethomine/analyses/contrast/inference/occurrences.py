"""Where and when each finding occurs, as a table and as GeoJSON."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ethomine.analyses.contrast.dataset import SymbolDataset
from ethomine.core.ranges import expand_ranges

MAX_FEATURES = 20_000
MAX_VERTICES = 30


def locate_patterns(
    patterns: pd.DataFrame, spans: list[tuple[NDArray, NDArray]], data: SymbolDataset
) -> pd.DataFrame:
    """List the occurrences of `patterns`, from their `spans` in the corpus.

    ``finding`` is a row of `patterns`; ``first_step`` and ``last_step`` are rows of the symbols.
    """
    finding = np.repeat(np.arange(len(spans)), [len(starts) for starts, _ in spans])
    starts, stops = np.concatenate([np.empty((2, 0), int), *spans], axis=1)
    first, last = data.find_step_rows(np.stack([starts, stops - 1]))
    sequences = data.sequences[["sequence", "session", "animal", "trip", "group"]]
    rows = sequences.iloc[data.corpus.find_sequences(starts)].reset_index(drop=True)
    rows["finding"], rows["first_step"], rows["last_step"] = finding, first, last
    rows["pattern"] = patterns["pattern"].astype("str").array.take(finding)
    rows["significant"] = patterns["significant"].to_numpy()[finding]
    space = data.metadata.space
    first_steps = data.read_steps(first, ["start", *(space.columns if space else ())])
    first_steps.insert(1, "end", data.read_steps(last, ["end"])["end"])
    return rows.join(first_steps)


def write_geojson(path: Path, occurrences: pd.DataFrame, data: SymbolDataset) -> None:
    """Write `occurrences` as lines if the tracks are geographic, and otherwise with no geometry.

    The strongest patterns come first, up to `MAX_FEATURES` lines of `MAX_VERTICES` points.
    """
    rows = occurrences.sort_values("significant", ascending=False, kind="stable").head(MAX_FEATURES)
    geometries: list[dict | None] = [None] * len(rows)
    if data.metadata.space and data.metadata.space.is_geographic and len(rows):
        first, last = rows[["first_step", "last_step"]].to_numpy().T
        counts = np.clip(last - first + 1, 2, MAX_VERTICES)
        vertex, line = expand_ranges(np.zeros_like(counts), counts)
        steps = first[line] + (last - first)[line] * vertex // (counts - 1)[line]
        points = data.read_steps(steps, ["lon", "lat"]).to_numpy(float, copy=True)
        lon = points[:, 0]
        lon -= 360 * np.round((lon - lon[vertex == 0][line]) / 360)  # Unwrap at 180°.
        lines = np.split(points.round(5), counts.cumsum()[:-1])
        geometries = [{"type": "LineString", "coordinates": line.tolist()} for line in lines]
    rows = rows.drop(columns=["first_step", "last_step", "lon", "lat"], errors="ignore")
    records = json.loads(rows.to_json(orient="records", date_format="iso"))
    features = [
        {"type": "Feature", "geometry": geometry, "properties": properties}
        for geometry, properties in zip(geometries, records, strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8")
