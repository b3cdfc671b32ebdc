"""The public data sets give the counts that their sources state."""

import pytest
from oracles.cleaned import clean_directory

from ethomine.cleaning import animal_table
from ethomine.cleaning.kinds import tracks
from ethomine.cleaning.timestamps import parsing
from ethomine.readers.tracking import movebank

SHEARWATERS = {
    "files": "shearwaters/train/*.csv",
    "header": ["lon", "lat", "_", "_", "_", "time"],
    "from_name": "{trip}.csv",
    "animals": {"files": "shearwaters/train_labels.csv", "header": "sex", "in_file_order": True},
    "recode": {"sex": {"0": "male", "1": "female"}},
}


def count_rows(cleaned):
    return cleaned.read_count, len(cleaned.rows), len(cleaned.animals)


def test_shearwaters(real_data):
    cleaned = clean_directory(real_data, **SHEARWATERS)
    assert count_rows(cleaned) == (1_603_212, 1_603_212, 631)
    assert cleaned.animals["sex"].value_counts().to_dict() == {"male": 305, "female": 326}
    assert cleaned.metadata.has_animal_ids is False


def test_murres(real_data):
    cleaned = clean_directory(real_data, files="murres/murres.rda")
    assert count_rows(cleaned) == (31_241, 31_241, 22)
    assert cleaned.animals["animal_reproductive_condition"].value_counts().tolist() == [12, 10]
    assert cleaned.times[0] == "2010-07-23 03:01:22"


def test_cats(real_data):
    cleaned = clean_directory(real_data, files="cats/*.csv", animals="cats/cats_uk_reference.csv")
    assert count_rows(cleaned) == (18_215, 17_866, 101)
    assert set(cleaned.rejected["reason"]) == {movebank.NOT_VISIBLE}
    assert cleaned.animals.set_index("tag")["animal"]["Tommy-Tag"] == "Tommy"


def test_oystercatchers(real_data):
    cleaned = clean_directory(
        real_data / "oystercatchers", files="*.gz", animals="*reference-data.csv"
    )
    assert count_rows(cleaned) == (20_156, 20_152, 4)
    assert cleaned.rows.groupby("animal")["tag"].nunique().tolist() == [1, 2, 1, 1]


def test_red_footed_boobies(real_data):
    keys = {"files": "GV*", "from_name": "{animal}_*", "animals": "RFB_Metadata.csv"}
    cleaned = clean_directory(real_data / "red_footed_boobies", **keys)
    assert (cleaned.read_count, len(cleaned.animals)) == (6_650, 3)
    assert cleaned.metadata.rejected_counts.keys() == {
        animal_table.OUTSIDE_DEPLOYMENT,
        parsing.INVALID_TIME,
    }
    assert cleaned.metadata.rejected_counts[parsing.INVALID_TIME] == 1
    assert cleaned.rows["time"].between(cleaned.rows["deploy_on"], cleaned.rows["deploy_off"]).all()


@pytest.mark.slow
def test_masked_boobies(real_data):
    cleaned = clean_directory(real_data, files="masked_boobies/boobies.rda")
    assert count_rows(cleaned) == (178_006, 178_006, 43)
    assert cleaned.rows.groupby("animal")["time"].is_monotonic_increasing.all()


def test_worms(real_data):
    cleaned = clean_directory(real_data, files="worms/*.tsv")
    assert count_rows(cleaned) == (258 * 900, 258 * 900, 258)
    assert (cleaned.animals["class"] == 1).sum() == 109
    assert (cleaned.animals["same_as"] != "").sum() == 33


def test_mpala_baboons(real_data):
    cleaned = clean_directory(real_data, files="mpala_baboons/baboons.rda")
    assert count_rows(cleaned) == (65_140, 65_140 - 51, 19)
    assert set(cleaned.rejected["reason"]) == {tracks.NO_POSITION}


def test_herd(real_data):
    cleaned = clean_directory(real_data, files="herd/*.csv")
    assert len(cleaned.animals) == 16
    assert len(cleaned.rejected) < 10
    first = cleaned.rejected.query("file == 'herd/01.csv'")["reason"]
    assert {parsing.INVALID_TIME, tracks.NO_POSITION} < set(first)


def test_guinea_baboon_contacts(real_data):
    rows = clean_directory(real_data, kind="contacts", files="guinea_baboons/*proximity*").rows
    assert len(rows) == 63_095
    assert len({*rows["animal"], *rows["partner"]}) == 13
    assert set(rows["time"].dt.second) == {0, 20, 40}
