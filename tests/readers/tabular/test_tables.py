"""General tables, in the variants that spreadsheets and other programs save."""

import gzip
import io
from functools import partialmethod

import pandas as pd
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.cleaned import clean_directory, clean_texts
from oracles.reader_samples import (
    PLAIN_CSV,
    build_workbook,
    build_zip,
)

from ethomine.config.dataset import ReaderConfig
from ethomine.core.errors import EthomineError
from ethomine.readers import source
from ethomine.readers.tabular import cells, delimited
from ethomine.readers.tabular.delimited import read_delimited

FRAME = pd.read_csv(io.StringIO(PLAIN_CSV), dtype={"animal": str}, parse_dates=["time"])


ROWS = [list(FRAME), *FRAME.values.tolist()]
SAVED_TABLES = {
    "semicolons.csv": PLAIN_CSV.replace(",", ";").replace(".", ","),
    "tabs.txt": PLAIN_CSV.replace(",", "\t"),
    "trailing.txt": PLAIN_CSV.replace(",", "\t").replace("rock\n", "rock\t\n"),
    "blanks.txt": FRAME.to_csv(sep=" ", index=False),
    "padded.csv": PLAIN_CSV.replace(",", " , "),
    "titled.csv": "sep=,\nGulls, by time, 2021\nDate:,2021-05-01,,,\n\n" + PLAIN_CSV + "\n,,,,\n",
    "gaps.csv": PLAIN_CSV.replace("\n", "\n\n"),
    "cr.csv": PLAIN_CSV.replace("\n", "\r"),
    "crlf.csv": PLAIN_CSV.replace("\n", "\r\n").rstrip(),
    "upper_case.csv": PLAIN_CSV.replace(
        "animal,time,lon,lat,colony", " ANIMAL ,Time,Lon,LAT,Colony "
    ),
    "indexed.csv": FRAME.to_csv(),
    "from_r.txt": FRAME.set_axis(list("123")).to_csv(sep="\t", index_label=False, quoting=1),
    "bom.csv": PLAIN_CSV.encode("utf-8-sig"),
    "utf16.csv": PLAIN_CSV.encode("utf-16"),
    "windows.csv": PLAIN_CSV.encode("cp1252"),
    "text.xls": PLAIN_CSV,
    "packed.csv.gz": gzip.compress(PLAIN_CSV.encode(), mtime=0),
    "packed.zip": build_zip(
        {"a/b.csv": PLAIN_CSV, "__MACOSX/a/._b.csv": b"\0\5", "README.txt": "Our gulls"}
    ),
    "typed.parquet": FRAME.to_parquet(),
    "merged.xlsx": build_workbook(["B3:B4"], fixes=[[], *([None, *row] for row in ROWS)]),
}


@pytest.mark.parametrize("name", SAVED_TABLES)
def test_every_file_variant_gives_the_same_table(name):
    cleaned = clean_texts({name: SAVED_TABLES[name]})
    pd.testing.assert_frame_equal(cleaned.rows, clean_texts(PLAIN_CSV).rows)
    assert cleaned.rows["colony"].tolist() == FRAME["colony"].tolist()
    assert cleaned.rejected.empty


def test_workbooks():
    titled = [[], [None, "Gulls"], *([None, *row] for row in ROWS), [None, "x", "never"]]
    cleaned = clean_texts({"a.xlsx": build_workbook(notes=[["Read me"]], fixes=titled)})
    pd.testing.assert_frame_equal(cleaned.rows, clean_texts(PLAIN_CSV).rows)
    assert list(cleaned.reasons) == [7]
    two_sheets = {"a.xlsx": build_workbook(early=ROWS[:2], late=ROWS)}
    assert len(clean_texts(two_sheets, sheet="Late").rows) == 3
    for keys, message in (({}, "several sheets"), ({"sheet": "lat"}, "Did you mean 'late'")):
        with pytest.raises(EthomineError, match=message):
            clean_texts(two_sheets, **keys)


def test_r_files(tmp_path):
    frame = FRAME.astype({"time": str}).astype({"animal": object, "time": object, "colony": object})
    rdata.write_rds(tmp_path / "a.rds", frame, compression="xz")
    rdata.write_rda(tmp_path / "a.rda", {"fixes": frame, "others": frame[:1]})
    for keys in ({"files": "a.rds"}, {"files": "a.rda", "sheet": "fixes"}):
        pd.testing.assert_frame_equal(
            clean_directory(tmp_path, **keys).rows, clean_texts(PLAIN_CSV).rows
        )
    with pytest.raises(EthomineError, match="fixes, others"):
        clean_directory(tmp_path, files="a.rda")


def test_one_row_a_series():
    text = "".join(
        f"{label}\t" + "\t".join(f"{n}.{k}" for n in range(40)) + "\n"
        for k, label in enumerate(["N2", "goa"])
    )
    cleaned = clean_texts({"w.tsv": text}, header="strain", rate=2)
    assert cleaned.animals[["animal", "rows", "end", "strain"]].values.tolist() == [
        ["w:1", 40, 19.5, "N2"],
        ["w:2", 40, 19.5, "goa"],
    ]
    assert cleaned.rows["value"].iloc[-1] == 39.1


def test_a_named_encoding():
    text = PLAIN_CSV.replace("Île du nord", "粟島").replace("ø", "o").encode("shift_jis")
    assert clean_texts(text, encoding="shift_jis").rows["colony"].iloc[-1] == "粟島"


def test_lines_stay_exact_past_blank_rows_and_cells_of_several_lines():
    text = 'Title\nanimal,time,note\n\na,1,"two\nlines"\na,x,\na,2,b,c\na,3\n'
    cleaned = clean_texts(text)
    assert cleaned.rows["note"].iloc[0] == "two\nlines"
    assert cleaned.reasons == {6: "the time cannot be read", 7: cells.TOO_MANY_CELLS}


@pytest.mark.parametrize("min_arrow_bytes", [0, delimited.MIN_ARROW_BYTES])
@pytest.mark.parametrize("last", ["b", '5"'])
def test_a_stray_quote_is_an_error_and_merges_no_rows(last, min_arrow_bytes, monkeypatch):
    monkeypatch.setattr(delimited, "MIN_ARROW_BYTES", min_arrow_bytes)
    with pytest.raises(EthomineError, match="line 3: a quotation mark"):
        clean_texts(f'animal,time,note\na,1,x\na,2,"big\na,3,y\na,4,{last}\n')


@given(
    st.lists(st.lists(st.text('aé"\n1;', max_size=4), min_size=3, max_size=3), max_size=8),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([0, delimited.MIN_ARROW_BYTES]),
)
def test_cells_and_lines_are_independent_of_block_boundaries(
    tmp_path_factory, rows, encoding, end, min_arrow_bytes
):
    rows = [["x" * 1010, "Søren", "1"], *(["x" * 300 + row[0], *row[1:]] for row in rows)]
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    frame = pd.DataFrame(rows, columns=list("abc"))
    path.write_bytes(frame.to_csv(index=False, lineterminator=end).encode(encoding))
    file = source.InputSource(
        path, "-", ReaderConfig(files="-", encoding=encoding), frozenset("abc")
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "HEAD_BYTES", 16)
        patch.setattr(delimited, "MIN_ARROW_BYTES", min_arrow_bytes)
        patch.setattr(
            source.InputSource,
            "read_text_blocks",
            partialmethod(source.InputSource.read_text_blocks, 1024),
        )
        batches = list(read_delimited(file))
    actual = [
        [cell or "" for cell in row.values()]
        for batch in batches
        for row in batch.table.to_pylist()
    ]
    assert actual == rows
    heights = [1 + "".join(row).count("\n") for row in rows]
    assert [line for batch in batches for line in batch.lines] == [
        2 + sum(heights[:index]) for index in range(len(rows))
    ]


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip"])
def test_an_archive_past_the_limit_is_refused(name):
    text = PLAIN_CSV.encode() + b"\n" * 2_000_000
    content = build_zip({"a.csv": text}) if "zip" in name else gzip.compress(text)
    with pytest.raises(EthomineError, match="max_unpacked_gb"):
        clean_texts({name: content}, max_unpacked_gb=0.001)


def assert_table_or_user_error(name, content, **keys):
    try:
        outcome = len(clean_texts({name: content}, **keys).rows)
    except EthomineError as error:
        outcome = len(str(error))
    assert outcome > 0


@given(st.binary(max_size=60), st.sampled_from(["csv", "gz", "zip", "xlsx", "rds", "parquet"]))
def test_any_bytes(content, suffix):
    assert_table_or_user_error(f"a.{suffix}", content)


@settings(max_examples=150)
@given(
    st.sampled_from(list(SAVED_TABLES)),
    st.integers(0, 9999),
    st.integers(0, 9),
    st.binary(max_size=4),
)
def test_any_damage(name, index, length, patch):
    content = (
        SAVED_TABLES[name].encode() if isinstance(SAVED_TABLES[name], str) else SAVED_TABLES[name]
    )
    index %= len(content)
    assert_table_or_user_error(name, content[:index] + patch + content[index + length :])


NAMES = ["animal", "time", "date", "lon", "lat", "x", "y", "trip", "tag", "partner", "duration"]
NAMES += ["point", "session", "sequence", "symbols", "sex", "", "_", "rows", "end", "visible"]
CELLS = ["", " ", "a", "0", "1", "-1", "1,234", "1e999", "1e300", "NA", "7:00:00", "9999:99", "\n"]
CELLS += ["2021-10-31 02:30", "0001-01-01", "03/04/2021", "44299.5123", "1618319100", "٣", '"']


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from(NAMES), max_size=5),
    st.lists(st.lists(st.sampled_from(CELLS), min_size=6, max_size=6), max_size=4),
    st.sampled_from(["tracks", "tracks", "contacts", "sequences"]),
    st.sampled_from(["UTC", "Europe/Berlin"]),
)
def test_any_cells(names, rows, kind, timezone):
    frame = pd.DataFrame([row[: len(names) + 1] for row in rows], columns=["time", *names])
    assert_table_or_user_error("a.csv", frame.to_csv(index=False), kind=kind, timezone=timezone)


def test_series_below_a_header_and_a_wide_table_that_is_not_a_series():
    text = "Worms\nid,strain,t1,t2,t3\nw7,N2,0.5,0.25,1\n"
    rows = clean_texts(text, format="series").rows
    assert rows[["animal", "strain", "value"]].values.tolist()[1] == ["w7", "N2", 0.25]
    wide = pd.DataFrame([range(41)], columns=["time", *(f"channel{index}" for index in range(40))])
    assert clean_texts(wide.to_csv(index=False)).rows["channel39"].tolist() == [40]


def test_commas_in_the_text_cells_of_a_workbook():
    files = {"a.xlsx": build_workbook(fixes=[["time", "x", "y"], [0, "139,205", 1.234]])}
    with pytest.raises(EthomineError, match="decimal"):
        clean_texts(files)
    assert clean_texts(files, decimal=",").rows[["x", "y"]].values.tolist() == [[139.205, 1.234]]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [(word, "utf-8") for word in ("Даме", "♂", "€", "℃ ㎡ №", "粟島")]
    + [(word, "cp1252") for word in ("é", "ÅÄÖ", "±3 °C")],
)
@pytest.mark.parametrize("rows", [1, 50])
def test_encoding_detection_preserves_short_non_ascii_values(word, encoding, rows):
    text = "animal,time\n" + "".join(f"{word},{index}\n" for index in range(rows))
    assert clean_texts(text.encode(encoding)).animals["animal"].tolist() == [word]


@pytest.mark.parametrize("rows", [1, 2000])
@pytest.mark.parametrize("second", ["animal,time,y,x", "Time,Animal,X,Y", "n,animal,time,x,y"])
def test_a_second_header_with_other_columns_stops_the_run(second, rows):
    body = "".join(f"a,{index},1,2\n" for index in range(rows))
    with pytest.raises(EthomineError, match=f"data.csv.*line {rows + 2:,}: a second header"):
        clean_texts(f"animal,time,x,y\n{body}{second}\nb,1,2,1\n")


def test_a_repeated_header_is_rejected_but_ids_may_equal_column_names():
    cleaned = clean_texts("i,j,t\nj,i,1\ni,j,t\ni,j,2\n", kind="contacts")
    assert cleaned.reasons == {3: cells.REPEATED_HEADER}


def test_an_r_file_is_parsed_once(tmp_path, monkeypatch):
    rdata.write_rds(tmp_path / "a.rds", pd.DataFrame({"time": [1.0, 7.0], "x": 1.0, "y": 2.0}))
    first = clean_directory(tmp_path, files="a.rds")
    monkeypatch.delattr(rdata.parser, "parse_data")
    pd.testing.assert_frame_equal(clean_directory(tmp_path, files="a.rds").rows, first.rows)
