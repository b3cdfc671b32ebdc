"""One series a row, as in the UCR archive: labels first, then the values in time order.

A header row such as ``id,strain,t1,t2``, or the study's `header`, names the labels. Otherwise the
first cell is the `class` if it is an integer or a word. With no label named `animal`, each series
is named after its file and row.
"""

import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice

import numpy as np
import pyarrow as pa

from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, RawBatch, ReaderMetadata, normalise_name
from ethomine.readers.tabular.cells import SKIP, Cells, count_filled, measure_width
from ethomine.readers.tabular.delimited import read_rows
from ethomine.readers.tabular.dialect import detect_decimal, detect_separator, split_line

MIN_SERIES_LENGTH = 30
"""A row of fewer numbers is more likely a fix in a table with no header."""

_NUMBER = re.compile(r"\s*([-+]?\d*[.,]?\d+([eE][-+]?\d+)?|NaN|nan|NA)\s*")
_CELL_START = re.compile(r"[\t;,][^\t;, ]| [-\d]")  # A title has few matches.


def _is_numeric(cells: Cells) -> bool:
    """Test if at least 90% of the filled `cells` are numbers."""
    return sum(1 for cell in cells if _NUMBER.fullmatch(cell)) >= 0.9 * count_filled(cells) > 0


def is_series(source: InputSource) -> bool:
    """Test if the first long line is a run of numbers that the study's `header` does not name."""
    lines = source.head[:4096].decode("ascii", "ignore").replace("\0", "").splitlines()[:10]
    line = next((line for line in lines if len(_CELL_START.findall(line[:200])) > 3), "")
    if sum(map(line.count, "\t;, ")) < MIN_SERIES_LENGTH:
        return False
    values = split_line(line, detect_separator([line]))[len(source.settings.header or "_") : -1]
    return count_filled(values) >= MIN_SERIES_LENGTH and _is_numeric(values)


def _name_labels(rows: list[Cells]) -> tuple[list[str], bool]:
    """Name the cells before the values, and test if the first of `rows` is a header."""
    matches = [re.fullmatch(r"\D*(\d+)", cell.strip()) for cell in rows[0]]
    label_count = next((i for i in range(len(matches), 0, -1) if not matches[i - 1]), 0)
    steps = [int(match[1]) for match in matches[label_count:] if match]
    if len(steps) > 2 and set(np.diff(steps)) == {1} and steps[0] < 2:
        return [cell.strip() or SKIP for cell in rows[0][:label_count]], True
    starts_with_value = any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", row[0]) for row in rows)
    return ([] if starts_with_value else ["class"]), False


def read_series(source: InputSource) -> Iterator[RawBatch]:
    """Yield a row for each value, with the labels of its series."""
    settings = source.settings
    rows = ((line, row[:width]) for line, row in read_rows(source) if (width := measure_width(row)))
    if not (head := list(islice(rows, 20))):
        return
    head = (
        list(dropwhile(lambda row: len(row[1]) < 4 and not _is_numeric(row[1][1:]), head)) or head
    )
    names, has_header = _name_labels([row for _, row in head])
    names = settings.header or names
    decimal = settings.decimal or detect_decimal([row[:50] for _, row in head], "")
    has_ids = not {"animal", "id"}.isdisjoint(map(normalise_name, [*names, *settings.columns]))
    metadata, rate = ReaderMetadata(has_animal_ids=has_ids), getattr(settings, "rate", None) or 1
    for number, (line, row) in enumerate(chain(head[has_header:], rows), 1):
        if not (values := row[len(names) :]):
            yield RawBatch(rejected={line: "has no values"})
            continue
        labels = {} if has_ids else {"animal": f"{source.logical_path.stem}:{number}"}
        labels |= {name: cell for name, cell in zip(names, row, strict=False) if name != SKIP}
        columns = {name: pa.repeat(cell, len(values)) for name, cell in labels.items()}
        columns |= {"seconds": pa.array(np.arange(len(values)) / rate), "value": pa.array(values)}
        yield RawBatch(pa.table(columns), np.full(len(values), line), metadata, decimal=decimal)


FORMAT = FileFormat("series", is_series, read_series, kind="tracks", rank=60)
