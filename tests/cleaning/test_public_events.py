"""The public sets of coded behaviour, against their published counts and a direct pandas read."""

import pandas as pd
import pytest
from oracles.cleaned import clean_directory

from ethomine.cleaning.kinds import events, tracks


def clean_events(directory, **keys):
    return clean_directory(directory, kind="events", **keys)


def test_mouse_contests(real_data):
    directory = real_data / "mouse_contests"
    mice = clean_events(directory, files="*.csv", from_name="{session}_wl*", ids_within="session")
    assert mice.read_count == 18_241
    assert mice.metadata.rejected_counts == {events.MARKER: 365 + 369}
    assert len(mice.rows.drop_duplicates(["session", "encounter"])) == 18_241 - 734
    assert mice.rows["session"].nunique() == 12
    id_counts = pd.concat([mice.rows["animal"], mice.rows["partner"]]).value_counts()
    assert (id_counts > 1).sum() == 120  # One more id is named only once.
    raw = pd.concat(
        pd.read_csv(file, encoding="cp1252", keep_default_na=False) for file in directory.iterdir()
    )
    raw = raw[raw["Start/End"] == ""]
    encounters = mice.rows.drop_duplicates(["session", "encounter"])
    for actual, name in ((mice.rows["behaviour"], "1"), (encounters["response"].explode(), "2")):
        expected = raw[f"Animal {name} - Behavior"].str.split(", ").explode()
        assert actual.value_counts().to_dict() == expected[expected != ""].value_counts().to_dict()
    hours = pd.Series(
        [(span.end - span.start) / 3600 for span in mice.metadata.observation_periods]
    )
    assert hours.median() == pytest.approx(1, abs=0.02)
    assert hours.max() < 4
    assert mice.metadata.clock_resolution == 60


def test_guinea_baboons(real_data):
    acts = clean_events(
        real_data / "guinea_baboons", files="*obs*", timezone="UTC+2", unobserved="Invisible"
    )
    assert acts.read_count == 5_377 == len(acts.rows) + len(acts.metadata.out_of_sight)
    assert acts.metadata.rejected_counts == {events.OUT_OF_SIGHT: 437}
    assert acts.rows["time"].min() == pd.Timestamp("2019-06-13 09:35+02:00")
    assert acts.rows["partner"].value_counts()[["MALI", "SELF"]].tolist() == [192, 2]
    assert ((acts.rows["end"] - acts.rows["time"]).dt.seconds == acts.rows["duration"]).all()


def test_chimp_play(real_data):
    directory = real_data / "chimp_play"
    coded = clean_events(directory, files="*.tsv", markers="none")
    assert len(coded.rows) == 5_755
    rows = [file.row_count for file in coded.metadata.files]
    assert (len(rows), rows.count(0)) == (89, 42)
    play = clean_events(
        directory,
        files="*.tsv",
        unobserved="Out Of Sight",
        from_modifiers="Play Element",
        where={"behavioral_category": "Play Element"},
    )
    encounters = play.rows.drop_duplicates(["session", "encounter"])
    assert len(encounters) == (coded.rows["behaviour"] == "Play Element").sum()
    assert len(play.metadata.out_of_sight) == (coded.rows["behaviour"] == "Out Of Sight").sum()
    assert {"Rock", "Stare-at"} < set(play.rows["behaviour"])
    assert not play.rows["behaviour"].str.contains("None|,").any()


def test_capuchins(real_data):
    actual = clean_events(
        real_data / "capuchins", files=["EXP*", "social*"], animals="capuchinIDs.csv"
    )
    assert len(actual.rows) == actual.read_count == 6_467
    assert actual.rows["behaviour"].value_counts()["pound"] == 2_027
    assert {"coder_id", "sex"} < set(actual.rows)


@pytest.mark.parametrize(
    "name",
    ["full_1.tsv", "full_2.tsv", "full_3.tsv", "full_4.tsv", "full_5.tsv", "modifiers.tsv"],
)
def test_boris_s_aggregated_samples_give_an_event_a_line(real_data, name):
    (file,) = (real_data / "boris_samples").glob(f"*{name}")
    lines = [line.split("\t") for line in file.read_text().splitlines() if "Subject" not in line]
    actual = clean_events(file.parent, files=[file.name, "*full_6.tsv"])
    expected = [(line[-9], float(line[-5]), float(line[-4])) for line in lines]
    assert sorted(map(tuple, actual.rows[["behaviour", "time", "end"]].values)) == sorted(expected)
    assert "No rows are in" in actual.metadata.remarks[0]


def test_boris_s_tabular_sample_is_the_same_as_text_and_workbook(real_data):
    first, *others = (
        clean_events(real_data / "boris_samples", files=f"*tabular.{suffix}").rows
        for suffix in ("csv", "tsv", "xlsx")
    )
    assert first["end"].tolist() == [7.75, 16.2, 24.475, 46.1]
    for other in others:
        pd.testing.assert_frame_equal(first, other)


def test_rodent_pairs(real_data):
    directory = real_data / "rodent_pairs"
    poses = clean_directory(directory, files="*.csv", rate=30, ids_within="session")
    labels = clean_events(directory, files="*annot.txt", rate=30, unobserved="base")
    assert len(poses.animals) == 20
    assert set(poses.rows["session"]) == set(labels.rows["session"]) == set(map(str, range(1, 11)))
    assert set(labels.rows["behaviour"]) == {"aggression", "social", "nonsocial"}
    assert labels.rows.loc[0, ["time", "end"]].tolist() == [535 / 30, 961 / 30]
    positioned_count = poses.read_count - poses.metadata.rejected_counts[tracks.NO_POSITION]
    assert poses.metadata.rejected_counts[
        tracks.LOW_LIKELIHOOD
    ] / positioned_count == pytest.approx(0.35, abs=0.005)
    acts = clean_events(directory, files="*annot.txt", rate=30, unobserved="base", stream="S2")
    assert {"bite", "lateralthreat"} < set(acts.rows["behaviour"])
    assert "4_annot.txt has no stream S2, only S1." in acts.metadata.remarks
