import itertools

import pandas as pd
import pytest

from ethomine.analyses.classify.config import Classify
from ethomine.analyses.classify.features.extraction import WindowedChunk
from ethomine.analyses.classify.features.windows import WindowSpec, concatenate_windows
from ethomine.analyses.classify.labels.examples import attach_labels
from ethomine.analyses.classify.recording.planning import plan_training
from ethomine.datasets.simulators.troop import simulate
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import CLEAN_TABLE, CleanTable


@pytest.fixture(scope="session")
def store_table(tmp_path_factory):
    """Store rows as a clean table."""
    directory, counter = tmp_path_factory.mktemp("tables"), itertools.count()

    def write_rows(rows, **metadata):
        rows = rows.assign(**{key: rows.get(key, "") for key in ("session", "animal")})
        for name in rows.select_dtypes("datetimetz"):
            rows[name] = rows[name].dt.as_unit("us")
        path = directory / f"{next(counter)}.parquet"
        rows = rows.sort_values(["session", "animal", "time"])
        CLEAN_TABLE.write(path, rows, CleanMetadata(**metadata))
        return CleanTable(path)

    return write_rows


@pytest.fixture(scope="session")
def plan_labelled_recording(store_table):
    """Plan a recording and its labels, from frames and study keys."""

    def plan_frames(data, labels=None, *, unobserved=(), animals=None, **study_keys):
        kind = "contacts" if "partner" in data else "tracks"
        is_table = isinstance(labels, pd.DataFrame)
        label_key = "labels" if is_table else {"column": labels}
        config = Classify(method="classify", data="data", labels=label_key, **study_keys)
        events = None
        if is_table:
            is_unobserved = labels["behaviour"].isin(unobserved)
            spans = labels[is_unobserved].rename(columns={"time": "start"}).assign(session="")
            events = store_table(
                labels[~is_unobserved], kind="events", out_of_sight=spans.to_dict("records")
            )
        return plan_training(
            store_table(data, kind=kind, unobserved_codes=unobserved), events, config, animals
        )

    return plan_frames


@pytest.fixture(scope="session")
def extract_labelled_windows():
    """Extract a recording's labelled windows."""

    def extract_windows(recording, labels, *spec_fields):
        window_spec = WindowSpec(*spec_fields)
        margin = window_spec.compute_margin(recording.spec.step)
        chunks = [recording.read_chunk(bounds, margin) for bounds in recording.chunks.itertuples()]
        return concatenate_windows(
            [
                *filter(
                    None,
                    (
                        attach_labels(labels, WindowedChunk(chunk, recording.spec, window_spec))
                        for chunk in chunks
                    ),
                )
            ]
        )

    return extract_windows


@pytest.fixture(scope="session")
def troop():
    return simulate(1, animals=8, hours=3, step=10)
