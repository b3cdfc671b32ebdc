"""What holds for a table of any kind: ids, types, spellings, overlaps, `where` and `recode`."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.cleaned import clean_texts

from ethomine.cleaning import animal_table
from ethomine.cleaning.inputs import find_inputs
from ethomine.cleaning.pipeline import CleaningOutputs, clean_dataset
from ethomine.cleaning.staging import batch_reader, duplicates, ordering
from ethomine.cleaning.staging.first_pass import stage_files
from ethomine.config.dataset import Dataset
from ethomine.core.errors import EthomineError

IDS = ["007", "7", "7000000E12", "06200004E4", "NA", "900133000459667", "<script>", "=1+1", "../x"]


def make_csv(*cells, separator=",", name="chip_no_or_value"):
    lines = [
        ["animal", "time", name],
        *(["a", str(index), cell] for index, cell in enumerate(cells)),
    ]
    return "".join(separator.join(line) + "\n" for line in lines)


def clean_column(text, name="chip_no_or_value", **keys):
    series = clean_texts(text, **keys).rows[name]
    return series.astype(object).where(series.notna(), None).tolist()


def test_ids_are_kept_verbatim():
    cleaned = clean_texts("animal,time\n" + "".join(f"{animal},1\n" for animal in IDS))
    assert cleaned.rows["animal"].tolist() == sorted(IDS)


@pytest.mark.parametrize("cell", [*IDS[:1], *IDS[2:4], *IDS[5:]])
def test_an_extra_column_keeps_values_that_are_not_plain_numbers(cell):
    assert clean_column(make_csv("1", cell)) == ["1", cell]


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1", "NA", "", "-2.5e-3", " 4 "], ",", [1, None, None, -0.0025, 4]),
        (["N/A", "rest"], ",", ["N/A", "rest"]),
        (["1,5", "1.234,5", "1 234,5", "2,125", "−3"], ";", [1.5, 1234.5, 1234.5, 2.125, -3]),
        (["2,125"], ";", [2.125]),
        (['"1,234.5"', '"2,125"', "0.5"], ",", [1234.5, 2125, 0.5]),
    ],
)
def test_localised_numbers_are_parsed(cells, separator, expected):
    assert clean_column(make_csv(*cells, separator=separator)) == expected


def test_an_ambiguous_comma_is_not_guessed():
    text = make_csv("5", "2,125", separator="\t")
    with pytest.raises(EthomineError, match=r"line 3.*2,125.*decimal"):
        clean_texts(text)
    assert clean_column(text, decimal=",") == [5, 2.125]
    assert clean_column(text, decimal=".") == [5, 2125]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.50", "2", "x"], ["1.50", "2", "x"]),
        (["NA", "NA", "1", "1", "2.5"], [None, None, 1, 1, 2.5]),
    ],
)
def test_a_column_has_one_type_whichever_batch_shows_it(monkeypatch, cells, expected):
    monkeypatch.setattr(batch_reader, "BATCH_ROWS", 1)
    assert clean_column(make_csv(*cells)) == expected


def test_a_column_that_the_first_file_lacks_is_kept():
    assert clean_column({"a.csv": "animal,time\n0,1", "b.csv": make_csv("5")}) == [None, 5]


def test_spellings_become_one_and_unknown_sex_is_empty():
    cells = ["Male", "male ", "MALE", "male", "M", "u", "", "female"]
    assert clean_column(make_csv(*cells, name="Sex"), "sex") == [
        *["male"] * 5,
        None,
        None,
        "female",
    ]
    assert clean_column(make_csv("Aa", "AA", "aa")) == ["Aa", "AA", "aa"]


def test_a_file_with_no_rows_gives_a_remark_and_no_rows_at_all_is_an_error():
    empty = {"b.csv": "animal,time\n", "c.csv": ""}
    assert "b.csv, c.csv" in clean_texts({"a.csv": make_csv("1")} | empty).metadata.remarks[0]
    with pytest.raises(EthomineError, match=r"no rows in b\.csv"):
        clean_texts(empty)


def test_overlapping_downloads_count_once_and_repeats_in_one_file_stay():
    header = "animal,partner,time\n"
    files = {"a.csv": header + "a,b,1\na,b,2\na,b,2\n", "b.csv": header + "a,b,2\na,c,2\na,b,3\n"}
    cleaned = clean_texts(files, kind="contacts")
    assert cleaned.rows["time"].tolist() == [1, 2, 2, 2, 3]
    assert cleaned.rejected.values.tolist() == [["b.csv", 2, duplicates.OVERLAP]]


def test_columns_from_names_and_ids_within_them():
    files = {f"{site}/cam_{video}.csv": "i,j,t\n1,2,0\n" for site, video in ["nA", "sB"]}
    keys = {"from_name": "{site}/*_{session}.csv", "ids_within": "session", "kind": "contacts"}
    rows = clean_texts(files, **keys).rows
    assert rows[["session", "animal", "partner", "site"]].values.tolist() == [
        ["A", "A/1", "A/2", "n"],
        ["B", "B/1", "B/2", "s"],
    ]


def test_files_of_one_name_in_two_directories_are_two_animals():
    cleaned = clean_texts({f"{directory}/1.csv": "time,x,y\n0,1,1\n" for directory in "ab"})
    assert cleaned.rows["animal"].tolist() == ["a/1", "b/1"]
    assert cleaned.metadata.has_animal_ids is False


BIRDS = """ring,time,year,state
007,2019-06-01 10:00,2019,Rest
7,2019-06-02 23:00,2019,sleep
test,2020-06-03 10:00,2020,fly
"""


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"year": "2019"}, ["007", "7"]),
        ({"Year": {"from": "2020"}}, ["test"]),
        ({"animal": {"not": ["test", "7"]}}, ["007"]),
        ({"ring": "7"}, ["7"]),
        ({"time": {"from": "2019-06-02", "to": "2019-06-02"}}, ["7"]),
        ({"state": "still", "sex": "f"}, ["7"]),
    ],
)
def test_where_follows_recode_and_sees_the_animal_table(where, kept):
    recode = {"state": {"rest": "still", "sleep": "still"}}
    cleaned = clean_texts(BIRDS, "ring,sex\n007,M\n7,F\n", where=where, recode=recode)
    assert cleaned.rows["animal"].tolist() == kept
    assert cleaned.rejected["reason"].str.contains("`where`").all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"where": {"yaer": "2019"}}, "Did you mean 'year'"),
        ({"where": {"year": "1999"}}, "Every row.*where"),
        ({"recode": {"stat": {"a": "b"}}}, "Did you mean 'state'"),
        ({"columns": {"animal": "rign"}}, "Did you mean 'ring'"),
        ({"columns": {"animl": "ring"}}, "Write 'animal'"),
        ({"ids_within": "cohort"}, "ids_within"),
        ({"from_name": "{animal}_gps"}, "from_name"),
        ({"kind": "contacts"}, "columns: {partner"),
        ({"format": "xslx"}, "Did you mean 'xlsx'"),
    ],
)
def test_a_mistaken_key_is_named(keys, message):
    with pytest.raises(EthomineError, match=message):
        clean_texts(BIRDS, **keys)


def test_a_missing_header_is_named():
    with pytest.raises(EthomineError, match="no header"):
        clean_texts("139.2,38.5,0\n139.3,38.5,60\n")


def test_a_tag_on_two_animals_is_split_and_trimmed_by_deployment():
    days = "tag,time\n" + "".join(f"T1,2021-04-{day} 12:00\n" for day in range(12, 19))
    table = """tag-id,animal-id,animal-sex,deploy-on-date,deploy-off-date
T1,Ann,f,13/04/2021,14/04/2021
T1,Bob,m,16/04/2021 13:00,
T2,Cy,m,,
"""
    cleaned = clean_texts(days, table)
    assert cleaned.rows["time"].dt.day.tolist() == [13, 14, 17, 18]
    assert cleaned.animals[["animal", "rows", "sex"]].values.tolist() == [
        ["Ann", 2, "f"],
        ["Bob", 2, "m"],
    ]
    assert cleaned.reasons == dict.fromkeys([2, 5, 6], animal_table.OUTSIDE_DEPLOYMENT)
    assert "Cy" in cleaned.metadata.remarks[0]


def test_an_animal_table_in_file_order_uses_natural_sorting():
    files = {f"{number}.csv": "0,1,1\n" for number in (10, 9, 11)}
    keys = {
        "header": ["time", "x", "y"],
        "animal_keys": {"header": "sex", "in_file_order": True},
        "recode": {"sex": {"0": "male", "1": "female"}},
    }
    animals = clean_texts(files, "0\n1\n1", **keys).animals
    assert animals.set_index("animal")["sex"].to_dict() == {
        "9": "male",
        "10": "female",
        "11": "female",
    }
    with pytest.raises(EthomineError, match="2 rows for 3 data files"):
        clean_texts(files, "0\n1\n", **keys)


def test_animals_that_the_table_lacks_stay_and_are_named():
    cleaned = clean_texts(BIRDS, "ring,colony,lon\n007,north,5\n7,south,6\n")
    assert pd.isna(cleaned.animals["colony"].iloc[-1])
    assert cleaned.animals["animal_lon"].tolist()[:2] == [5, 6]
    assert "does not list test" in cleaned.metadata.remarks[0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("ring,sex\nA,m\n", "No animal of the data is in animals.csv"),
        ("ring,sex\n7,m\n7,f\n", r"line 2.*line 3.*'7'.*sex"),
        ("ring,deploy_on\n7,2019-01-01\n007,2019-01-01\ntest,soon\n", "line 4.*soon"),
        ("ring,deploy_on\n7,01/02/2019\n", "date_format"),
        ("ring,sex\n", "no rows"),
    ],
)
def test_a_faulty_animal_table_is_named(table, message):
    with pytest.raises(EthomineError, match=message):
        clean_texts(BIRDS, table)


def test_sequences():
    cleaned = clean_texts("id,symbols,time\n2,a  A b ,x\n1,007,y\n3,,y\n", kind="sequences")
    assert cleaned.rows[["animal", "symbols"]].values.tolist() == [["1", "007"], ["2", "a A b"]]
    assert cleaned.reasons == {4: "no symbols"}
    with pytest.raises(EthomineError, match=r"line 3.*also at"):
        clean_texts("sequence,symbols\n1,a\n1,b\n", kind="sequences")


def test_a_word_among_numbers_gives_a_remark():
    text = make_csv(*"123456789", "about 3")
    assert "'about 3'" in clean_texts(text).metadata.remarks[0]
    assert clean_column(text, recode={"chip_no_or_value": {"about 3": ""}})[-2:] == [9, None]


def test_partitions_read_by_separate_jobs_give_the_same_table(tmp_path):
    texts = {
        "a.csv": "animal,time,note\nx,03/04/2021,1.50\ny,03/04/2021,2\n",
        "b.csv": "animal,time,note\nx,03/13/2021,word\ny,03/04/2021,2\nx,never,\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    inputs = find_inputs(Dataset(kind="tracks", files="*.csv"), tmp_path)
    directories = [tmp_path / file.name[0] for file in inputs.files]
    for file, directory in zip(inputs.files, directories, strict=True):
        stage_files(inputs, [file], directory).save_summary()
    outputs = CleaningOutputs.from_directory(tmp_path)
    clean_dataset(inputs, outputs, tmp_path / "scratch", stage_directories=directories)
    expected = clean_texts(texts)
    assert expected.rows["note"].tolist() == ["1.50", "word", "2"]
    pd.testing.assert_frame_equal(pd.read_parquet(outputs.clean), expected.rows)
    pd.testing.assert_frame_equal(pd.read_parquet(outputs.rejected), expected.rejected)


def test_an_accent_is_one_letter_however_it_was_typed():
    assert clean_texts("animal,time\nZo\u00eb,1\nZoe\u0308,2\n").animals["animal"].tolist() == [
        "Zoë"
    ]


def test_three_decimals_are_no_thousands():
    text = "time,x,y,depth\n1.033,1,1,2.125\n12.345,2,2,3.125\n"
    assert clean_texts(text).rows["time"].tolist() == [1.033, 12.345]
    assert clean_column(text, "depth", where={"depth": {"to": "3"}}) == [2.125]


def test_a_point_among_semicolons_is_resolved_by_its_column_or_raises_an_error():
    late = make_csv(*"1" * 20, "1.234", "0.5", separator=";")
    assert clean_column(late)[-2:] == [1.234, 0.5]
    assert clean_column(make_csv("1.234", "0,5", separator=";")) == [1234, 0.5]
    text = make_csv("980", "1.234", separator=";")
    with pytest.raises(EthomineError, match=r"line 3: the point in '1\.234'"):
        clean_texts(text)
    assert [clean_column(text, decimal=mark)[1] for mark in ",."] == [1234, 1.234]


def test_a_row_of_totals_is_no_animal():
    cleaned = clean_texts("id,time,x,y\nMean,1,1,1\nMean,2,2,2\nb,2,2,2\nTotal,5,5,5\n")
    assert cleaned.reasons == {5: ordering.TOTALS}


def test_overlapping_downloads_count_once_though_their_rows_are_numbered():
    files = {"a.csv": "n,i,j,t\n1,a,b,1\n2,a,b,2\n", "b.csv": "n,i,j,t\n1,a,b,2\n2,a,b,3\n"}
    assert clean_texts(files, kind="contacts").rows["time"].tolist() == [1, 2, 3]


def test_ids_that_a_spreadsheet_rounded_stop_the_run():
    with pytest.raises(EthomineError, match=r"line 3: a spreadsheet has rounded.*9\.00133E\+14"):
        clean_texts("tag,time\n900133000459667,1\n9.00133E+14,2\n")


def test_ids_that_look_alike_and_files_with_nothing_kept_are_named():
    files = {"a.csv": "id,t,x,y\nAnn,1,1,1\nann,2,1,1\n", "b.csv": "id,t,x,y\nBob,1,,\n"}
    remarks = " ".join(clean_texts(files).metadata.remarks)
    assert "Ann and ann" in remarks
    assert "No row was kept of b.csv" in remarks


def test_an_animal_table_may_repeat_its_header_but_not_reorder_it():
    data, animals = "animal,t,x,y\na,1,1,1\nb,1,2,2\n", "animal,sex\na,male\n{}\nb,female\n"
    assert clean_texts(data, animals.format("animal,sex")).rows["sex"].tolist() == [
        "male",
        "female",
    ]
    with pytest.raises(EthomineError, match=r"animals.csv, line 3: a second header"):
        clean_texts(data, animals.format("sex,animal"))


@pytest.mark.parametrize(
    "spelling", ["B 12\u200b", "\ufeffB 12", "B\xa012", "B\xad 1\u200d2\u200e"]
)
def test_invisible_characters_do_not_make_another_animal(spelling):
    cleaned = clean_texts(f"animal,time\nB 12,1\n{spelling},2\n", f"animal,sex\n{spelling},f\n")
    assert cleaned.animals[["animal", "rows", "sex"]].values.tolist() == [["B 12", 2, "f"]]


def test_a_joiner_inside_an_emoji_is_kept():
    cat = "\U0001f408\u200d\u2b1b"
    assert clean_texts(f"animal,time\n{cat},1\n").rows["animal"].tolist() == [cat]


@pytest.mark.parametrize(
    "table",
    [
        *(
            f'animal,tag\nf1,"007{mark}T-2"\nf2,T-3\n'
            for mark in (",", "; ", "|", " / ", " & ", " ")
        ),
        "animal,tag,tag2\nf1,007,T-2\nf2,T-3,\n",
        "animal,old_pit,new_pit\nf1,007,T-2\nf2,NA,T-3\n",
        'tag,sex\n"007,T-2",f\nT-3,m\n',
    ],
)
def test_an_animal_may_have_several_tags(table):
    reads = "tag,time,reader\n007,1,r\nT-2,2,r\nT-3,3,r\n"
    assert clean_texts(reads, table, kind="detections").animals["rows"].tolist() == [2, 1]


def test_a_tag_in_the_cells_of_two_animals_is_refused():
    with pytest.raises(EthomineError, match="both describe 'B'"):
        clean_texts("tag,time\nB,1\n", 'animal,tag\nf1,"A,B"\nf2,B\n')


EXPORT = [f"{'ab'[n % 2]},{n * n},x\n" for n in (0, 1, 2, 2, 3, 4, 5, 6, 7)]


@pytest.mark.parametrize("separator", ["animal,time,act\n", "\n", ""])
@pytest.mark.parametrize("first_length", [9, 5])
@pytest.mark.parametrize("copy_count", [1, 2])
def test_an_export_pasted_twice_counts_once(separator, first_length, copy_count):
    exports = ["".join(EXPORT[:first_length]), *["".join(EXPORT)] * copy_count]
    cleaned = clean_texts("animal,time,act\n" + separator.join(exports), kind="events")
    assert sorted(cleaned.rows["time"]) == [0, 1, 4, 4, 9, 16, 25, 36, 49]
    assert duplicates.PASTED_COPY in cleaned.metadata.rejected_counts


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from("ab")), min_size=1, max_size=30))
@settings(max_examples=20)
def test_real_repeats_in_a_sorted_file_all_stay(events):
    rows = "".join(f"{time},{animal},x\n" for time, animal in sorted(events, key=lambda e: e[0]))
    assert len(clean_texts("time,animal,act\n" + rows, kind="events").rows) == len(events)


def test_two_undated_recordings_pasted_into_one_file_are_refused():
    with pytest.raises(EthomineError, match=r"line 5.*repeated header"):
        clean_texts("time,act\n1,x\n9,y\ntime,act\n2,x\n7,x\n", kind="events")


@pytest.mark.parametrize(
    ("keys", "suggestion"),
    [
        ({"where": {"animal": {"not": ["Test"]}}}, "test"),
        ({"where": {"ring": ["7", "te st"]}}, "test"),
        ({"recode": {"animal": {"TEST": "8"}}}, "test"),
        ({"recode": {"colony": {"northbay": "n"}}}, "North Bay"),
    ],
)
def test_a_value_that_nearly_matches_is_refused(keys, suggestion):
    with pytest.raises(EthomineError, match=f"no row has.*Did you mean '{suggestion}'"):
        clean_texts(BIRDS, "ring,colony\n7,North Bay\n", **keys)


def test_a_value_that_matches_nothing_gives_a_remark():
    keys = {"where": {"ring": {"not": ["7", "8"]}}, "recode": {"state": {"swim": "x", "fly": "x"}}}
    assert clean_texts(BIRDS, **keys).metadata.remarks == [
        "`recode` on state matches no row with 'swim'.",
        "`where` on ring matches no row with '8'.",
    ]


def test_genotype_is_a_whole_word_of_the_name():
    assert clean_column(make_csv("Big", "big", "big", name="locust"), "locust") == ["big"] * 3


def test_ids_and_dates_that_are_written_only_when_they_change_are_filled(monkeypatch):
    monkeypatch.setattr(batch_reader, "BATCH_ROWS", 1)
    blocks = [f"{cells},9:00:00\n,,9:01:00\n,,9:02:00\n" for cells in ("a,2021-04-13", "b,")]
    cleaned = clean_texts("animal,date,time\n" + "".join(blocks))
    assert cleaned.rows["animal"].tolist() == list("aaabbb")
    assert cleaned.times == [f"2021-04-13 09:0{minute}:00" for minute in "012012"]
    assert "filled" in cleaned.metadata.remarks[0]


def test_a_blank_actor_among_repeated_names_stays_the_group():
    rows = "".join(f"{time},{name.strip()},x\n" for time, name in enumerate("a  b  a   "))
    assert clean_texts("time,animal,act\n" + rows, kind="events").animals["rows"][0] == 7


def test_deployment_dates_that_a_spreadsheet_half_converted_are_restored():
    table = "animal,deploy_on\na,2021-11-04\nb,13/04/2021\nc,2021-09-04\n"
    cleaned = clean_texts("animal,time\na,2021-04-10\na,2021-04-12\n", table)
    assert cleaned.times == ["2021-04-12 00:00:00"]
