import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethomine.core.times import ELAPSED, INSTANT, to_seconds
from ethomine.intervals.bouts import compute_time_budgets, merge_windows_into_bouts
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.events import write_events
from ethomine.storage.tables import TableSchema, read_table

ANIMALS = pd.DataFrame(
    {"session": "", "animal": ["a", "b"], "rows": 9, "sex": ["f", "m"], "site": "north"}
)


def create_windows(labels, animal="a", session=""):
    start = np.arange(len(labels), dtype=float)
    behaviour = pd.array(list(labels), dtype="str")
    columns = {"start": start, "end": start + 1, "behaviour": behaviour}
    return pd.DataFrame({"session": session, "animal": animal, **columns})


def write_and_read_events(directory, frames, metadata, time_type=ELAPSED, **options):
    schema = TableSchema({"time": time_type}, CleanMetadata)
    schema.write(directory / "source.parquet", pd.DataFrame(), CleanMetadata(**metadata))
    source = CleanTable(directory / "source.parquet")
    write_events(directory / "events.parquet", frames, source, ANIMALS, **options)
    return read_table(directory / "events.parquet")


@given(st.lists(st.sampled_from(["rest", "run", None]), max_size=12))
def test_bouts_are_the_longest_runs_of_a_label(labels):
    bouts = merge_windows_into_bouts(create_windows(labels).iloc[::-1])
    expanded = [None] * len(labels)
    for bout in bouts.itertuples():
        expanded[int(bout.time) : int(bout.end)] = [bout.behaviour] * int(bout.end - bout.time)
    assert expanded == labels
    assert len(bouts) == sum(
        b is not None and a != b for a, b in zip([None, *labels], labels, strict=False)
    )


def test_no_bout_joins_two_animals_or_sessions():
    later = create_windows("xxx").iloc[1:].assign(animal=["b", "b"], session=["", "two"])
    assert len(merge_windows_into_bouts(pd.concat([create_windows("x"), later]))) == 3


def test_budgets_have_zeros_for_what_an_animal_never_does():
    budgets = compute_time_budgets(
        merge_windows_into_bouts(pd.concat([create_windows("xxyx"), create_windows("yy", "b")]))
    )
    assert budgets["share"].tolist() == [0.75, 0.25, 0, 1]
    assert budgets["bouts"].tolist() == [2, 1, 0, 1]


@pytest.mark.parametrize("time_type", [ELAPSED, INSTANT])
def test_events_stop_at_gaps_and_phases(tmp_path, time_type):
    metadata = {
        "gaps": [{"session": "", "start": 1.5, "end": 3}],
        "phases": [
            {"phase": "dark", "start": 0, "end": 4.5},
            {"phase": "light", "start": 4.5, "end": 5},
        ],
    }
    events = write_and_read_events(tmp_path, [create_windows("xxxxxx")], metadata, time_type)
    assert to_seconds(events["time"]).tolist() == [0, 3, 4.5, 5]
    assert to_seconds(events["end"]).tolist() == [1.5, 4.5, 5, 6]
    assert events["phase"].fillna("none").tolist() == ["dark", "dark", "light", "none"]


def test_a_bout_continues_across_frames_and_averages_by_time(tmp_path):
    windows = create_windows("xxxx").assign(confidence=[1, 1, 1, 0.2])
    events = write_and_read_events(tmp_path, [windows[3:], windows[:3]], {}, average=["confidence"])
    assert events[["time", "end", "confidence"]].values.tolist() == [[0, 4, pytest.approx(0.8)]]


def test_events_carry_attributes_and_metadata(tmp_path):
    frames = [create_windows("x", animal) for animal in ("b", "")]
    events = write_and_read_events(tmp_path, frames, {"kind": "tracks", "timezone": "Asia/Tokyo"})
    assert events[["animal", "sex", "site"]].fillna("?").values.tolist() == [
        ["", "?", "north"],
        ["b", "m", "north"],
    ]
    assert "rows" not in events
    assert CleanTable(tmp_path / "events.parquet").metadata == CleanMetadata(
        kind="events", timezone="Asia/Tokyo", behaviours=["x"]
    )


def test_no_windows_give_an_empty_table(tmp_path):
    assert write_and_read_events(tmp_path, [], {}).empty
