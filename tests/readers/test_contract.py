"""The contract of every registered format. A new format needs an entry in `SAMPLES`."""

import io
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import reader_samples as samples
from oracles.cleaned import clean_texts

from ethomine.config.dataset import Dataset
from ethomine.core.errors import EthomineError
from ethomine.readers.registry import detect_format, find_tables, load_formats
from ethomine.readers.source import LIKELY_COMMA, InputSource, ReaderMetadata

FRAME = pd.read_csv(io.StringIO(samples.PLAIN_CSV), dtype=object)
KNOWN_COLUMNS = frozenset(FRAME)


class FormatSample(NamedTuple):
    """A file, and the lines that must each give rows or be rejected."""

    name: str
    content: str | bytes
    record_lines: list[int]

    @property
    def data(self):
        return self.content.encode() if isinstance(self.content, str) else self.content


def build_rds(frame):
    with tempfile.TemporaryDirectory() as directory:
        rdata.write_rds(path := Path(directory, "a.rds"), frame)
        return path.read_bytes()


SAMPLES = {
    "boris": [
        FormatSample("a.csv", samples.AGGREGATED, [2, 3, 4]),
        # A STOP that matches a START is part of that event's row.
        FormatSample("a.csv", samples.NEW_TABULAR + "day 1,,,,Bob,rest,,,STOP,9", [2, 3, 4, 7]),
        FormatSample("a.csv", samples.OLD_TABULAR, [11, 12, 13]),
    ],
    "boris_project": [FormatSample("a.boris", samples.BORIS_PROJECT, [1, 2, 3])],
    "contests": [
        FormatSample("a.csv", "Winner,Loser,intensity\nann,bob,fight\nbob,cy,threat\n", [2, 3])
    ],
    "deeplabcut": [
        FormatSample("a.csv", samples.ONE_ANIMAL, [4, 5]),
        FormatSample("a.csv", samples.TWO_ANIMALS, [5]),
        FormatSample("a.h5", samples.load_pose_sample("dlc_two_table.h5"), [1, 2, 3, 4]),
        FormatSample("a.h5", samples.load_pose_sample("dlc_one_fixed.h5"), [1, 2, 3, 4]),
    ],
    "delimited": [FormatSample("a.csv", samples.PLAIN_CSV + "\n7,1,2,3,4,5\n", [2, 3, 4, 6])],
    "ecohab": [FormatSample(samples.ECOHAB_NAME, samples.ECOHAB + "4\t2020.0", [1, 2, 3, 4])],
    "feeder": [FormatSample("F1DATA.TXT", samples.FEEDER + "0700", [2, 3, 4, 5])],
    "gpx": [FormatSample("a.gpx", samples.GPX, [4, 6, 7, 9])],
    "ini": [FormatSample("setup.txt", samples.SETUP, [])],
    "intellicage": [FormatSample("a.zip", samples.build_intellicage_archive(), [2, 3])],
    "intervals": [FormatSample("a.txt", samples.INTERVALS, [8, 9, 13])],
    "matrix": [FormatSample("a.csv", ",ann,bob,cy\nann,-,3,1\nbob,0,-,2\ncy,,1,-\n", [2, 3, 4])],
    "parquet": [FormatSample("a.parquet", FRAME.to_parquet(), [1, 2, 3])],
    "r": [FormatSample("a.rds", build_rds(FRAME), [1, 2, 3])],
    "series": [FormatSample("a.tsv", ("N2" + "\t0.5" * 40 + "\n") * 2 + "goa\n", [1, 2, 3])],
    "sleap": [
        FormatSample("a.csv", samples.SLEAP, [2, 3, 4]),
        FormatSample("a.slp", samples.load_pose_sample("sleap.slp"), list(range(1, 10))),
        FormatSample("a.h5", samples.load_pose_sample("sleap_matlab.h5"), [1, 2, 3, 4]),
    ],
    "xlsx": [
        FormatSample(
            "a.xlsx", samples.build_workbook(a=[[*FRAME], *FRAME.values.tolist()]), [2, 3, 4]
        )
    ],
}
for_each_sample = pytest.mark.parametrize(
    ("format_name", "sample"),
    [pytest.param(name, sample, id=name) for name in SAMPLES for sample in SAMPLES[name]],
)


def write_source(directory, format_name, name, content, is_format_set=False):
    (directory / name).write_bytes(content)
    kind = load_formats()[format_name].kind or "tracks"
    dataset = Dataset(kind=kind, files=[name], format=format_name if is_format_set else None)
    return InputSource(directory / name, name, dataset, KNOWN_COLUMNS)


def read_valid_batches(source):
    batches = [batch for table, entry in find_tables(source) for batch in entry.read_batches(table)]
    for batch in batches:
        batch.table.validate(full=True)
        assert batch.lines.shape == (len(batch.table),)
        assert np.issubdtype(batch.lines.dtype, np.integer)
        assert all(line >= 1 for line in [*batch.lines, *batch.rejected])
        assert all(isinstance(reason, str) and reason for reason in batch.rejected.values())
        assert batch.decimal in (".", ",", LIKELY_COMMA, None)
        assert isinstance(batch.metadata, ReaderMetadata)
    return batches


def count_rows_unless_user_error(source):
    """Return the row count, or 0 after an error that names the file. Other errors propagate."""
    try:
        return sum(len(batch.table) for batch in read_valid_batches(source))
    except EthomineError as error:
        files = [problem.file for problem in error.problems]
    assert all(file and file.startswith(source.name) for file in files)
    return 0


def test_every_format_has_a_sample():
    assert {name for name in SAMPLES if SAMPLES[name]} == load_formats().keys()


@for_each_sample
def test_no_format_of_the_same_or_an_earlier_rank_claims_a_sample(tmp_path, format_name, sample):
    source = write_source(tmp_path, format_name, sample.name, sample.data)
    expected = load_formats()[format_name]
    rivals = [entry for entry in load_formats().values() if entry.rank <= expected.rank]
    assert [entry for entry in rivals if entry.matches_source(source)] == [expected]
    assert detect_format(source) is expected


@for_each_sample
def test_every_record_is_kept_or_rejected_and_the_file_is_unchanged(tmp_path, format_name, sample):
    source = write_source(tmp_path, format_name, sample.name, sample.data)
    modification_time = source.path.stat().st_mtime_ns
    batches = read_valid_batches(source)
    kept = {line for batch in batches for line in batch.lines.tolist()}
    rejected = [line for batch in batches for line in batch.rejected]
    assert sorted([*kept, *rejected]) == sample.record_lines
    assert list(tmp_path.iterdir()) == [source.path]
    assert source.path.read_bytes() == sample.data
    assert source.path.stat().st_mtime_ns == modification_time


@for_each_sample
@pytest.mark.parametrize("is_format_set", [False, True])
def test_invalid_files_give_a_user_error_or_no_rows(tmp_path, format_name, sample, is_format_set):
    def count_rows(content):
        source = write_source(tmp_path, format_name, sample.name, content, is_format_set)
        return count_rows_unless_user_error(source)

    garbage = np.random.default_rng(1).bytes(2000)
    for content in (
        b"",
        b"\n \n",
        garbage,
        bytes(100),
        b"PK\x03\x04" + garbage,
        b"\x1f\x8b" + garbage,
    ):
        assert count_rows(content) == 0
    # Truncated text is a shorter file, so its first rows may be kept.
    for length in range(1, len(sample.data), len(sample.data) // 25):
        row_count = count_rows(sample.data[:length])
        assert isinstance(sample.content, str) or row_count == 0


NOISE = st.binary(max_size=4) | st.sampled_from([b",", b"\n", b'"', b"-", b"1e999", b"|", b"_"])
EDITS = st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 30), NOISE), max_size=3)


@for_each_sample
@settings(max_examples=25)
@given(edits=EDITS, is_format_set=st.booleans())
def test_any_damage_gives_a_table_or_a_user_error(
    tmp_path, format_name, sample, edits, is_format_set
):
    content = sample.data
    for index, length, noise in edits:
        start = index % (len(content) + 1)
        content = content[:start] + noise + content[start + length :]
    source = write_source(tmp_path, format_name, sample.name, content, is_format_set)
    count_rows_unless_user_error(source)
    keys = {"kind": source.settings.kind, "rate": 10, "format": source.settings.format}
    with suppress(EthomineError):
        assert clean_texts({sample.name: content}, **keys).rows["time"].notna().all()
