"""Detect a table's kind and its standard columns from its first rows."""

import re
from functools import cache
from typing import NamedTuple, get_args

import pandas as pd
import pyarrow as pa

from ethomine.cleaning.columns import words
from ethomine.cleaning.columns.detection import collect_header_names
from ethomine.cleaning.columns.words import define_words, has_word, is_animal_name, split_words
from ethomine.cleaning.kinds.base import TAG, load_kind
from ethomine.cleaning.timestamps.clocks import detect_clock_notation
from ethomine.cleaning.timestamps.parsing import INSTANT_STYLES, detect_time_style
from ethomine.config.dataset import KindName, ReaderConfig
from ethomine.core.errors import EthomineError
from ethomine.readers.source import normalise_name

_REQUIRED_COLUMNS: dict[str, list[tuple[str, ...]]] = {  # In the order in which they are tried.
    "sequences": [("sequence", "symbols")],
    "detections": [("time", "reader")],
    "tracks": [("time", "lon", "lat"), ("time", "x", "y")],
    "events": [("time", "behaviour")],
    "contacts": [("time", "animal", "partner")],
}
_COLUMN_WORDS = {  # Words that suggest a standard column, in a name that cleaning lacks.
    "lon": define_words("lon long lng longitude longitud longitudine langengrad laengengrad lange"),
    "lat": define_words("lat latitude latitud latitudine breitengrad breite"),
    "reader": define_words(
        "antenna antennas antennae antenne antena reader feeder receiver leser lecteur lector"
    ),
    "behaviour": define_words(
        "behaviour behaviours behavior behaviors activity verhalten verhaltensweise aktivitat "
        "comportement activite comportamiento conducta actividad comportamento gedrag beteende "
        "adfaerd atferd zachowanie поведение 行動 行为"
    ),
    "partner": define_words(
        "partner recipient receiver empfanger partenaire destinataire receveur receptor ontvanger"
    ),
    "time": (words.CLOCK_WORDS - {"hour", "hours"})
    | define_words("timestamp datetime frame second seconds sec secs temps tiempo tempo sekunden"),
}
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")
_NON_ANIMAL_WORDS = (
    words.ATTRIBUTE_WORDS
    | words.SITE_WORDS
    | words.TRIAL_WORDS
    | words.HOUSING_WORDS
    | define_words(
        "study file event fix row obs trip deploy deployment colony group observer rater coder "
        "project sensor behaviour behavior common scientific type count mother father"
    )
)
_WORD_ENDING_IN_ID = re.compile(r"(val|hum|gr|hybr|lip|ac|flu|centro|rap|liqu|sol|ar|m|^l|^k)id$")
_TAG_VALUE = r"(?=.*\d)[0-9A-Fa-f]{8,16}|[0-9A-Fa-f]{3}[ ._][0-9A-Fa-f]{10,12}|A\d+-\d+-\d+"
_ID_VALUE = r"[^\W\d_]{1,12}[ _-]?\d{1,8}"


class KindMatch(NamedTuple):
    """A `kind`, the file's `columns` for each standard column, and which ones are `guessed`."""

    kind: str
    columns: dict[str, list[str]]
    guessed: list[str]


@cache
def list_header_names() -> frozenset[str]:
    """Return the column names that identify a header row, for all kinds."""
    settings = ReaderConfig(files=["-"])
    names = (collect_header_names(load_kind(kind).columns, settings) for kind in get_args(KindName))
    return frozenset({"sex", "age", "group"}).union(*names)


def detect_kind(rows: pd.DataFrame, kind: str | None = None) -> KindMatch | None:
    """Match `rows` to `kind`, or to any kind: first by known column names, then by guesses."""
    for allow_guesses in (False, True):
        for candidate in [kind] if kind else _REQUIRED_COLUMNS:
            for required in _REQUIRED_COLUMNS[candidate]:
                match = _map_columns(rows, candidate, required if allow_guesses else ())
                if match.columns.keys() >= set(required) and (kind or _is_plausible(rows, match)):
                    return _map_columns(rows, candidate, required)
    match = _map_columns(rows, kind or "tracks", ("time",))
    has_sensors = any(_is_sensor(rows[name]) for name in _list_unmapped(rows, match.columns))
    return match if kind or ("time" in match.columns and has_sensors) else None


def _map_columns(rows: pd.DataFrame, kind: str, required: tuple[str, ...]) -> KindMatch:
    """Find the standard columns of `kind` by name, and guess the missing ones of `required`."""
    available = {normalise_name(name): name for name in rows.columns}
    columns: dict[str, list[str]] = {}
    for name, column in {"tag": TAG, **load_kind(kind).columns}.items():
        spellings = map(normalise_name, (name, *column.names, *column.dates))
        if source := next((available.pop(key) for key in spellings if key in available), None):
            columns[name] = [source]
    guessed = []
    has_date_parts = {*_DATE_PARTS[:3]} <= set(rows) and "time" in columns and "date" not in rows
    if has_date_parts and infer_time_style(rows[columns["time"][0]]) not in INSTANT_STYLES:
        clock_parts = [name for name in (*_DATE_PARTS[3:], "time") if name in rows]
        columns["time"], guessed = [*_DATE_PARTS[:3], *clock_parts], ["time"]
    needs_animal = bool("tag" not in columns and required and kind != "sequences")
    optional = ["partner"] * (kind == "events" and bool(required)) + ["animal"] * needs_animal
    for name in dict.fromkeys([*required, *optional]):
        if name not in columns and (sources := _guess_sources(name, rows, columns, kind)):
            columns[name] = sources
            guessed.append(name)
    return KindMatch(kind, columns, guessed)


def is_id_like_name(name: str) -> bool:
    """Return whether `name` may be that of a column of animal ids, as ``gull_id`` is.

    >>> [is_id_like_name(name) for name in ("gullid", "ring_no", "colony_id", "valid", "spring")]
    [True, True, False, False, False]
    """
    last_word = "".join(split_words(name)[-1:])
    is_compound = last_word.endswith("id") and not _WORD_ENDING_IN_ID.search(last_word)
    has_id_word = is_compound or has_word(name, words.ID_WORDS)
    return is_animal_name(name) or (has_id_word and not has_word(name, _NON_ANIMAL_WORDS))


def _separates_actors(rows: pd.DataFrame, columns: dict[str, list[str]], name: str) -> bool:
    """Test whether the values of `name` are the partners too, or each do one thing at a time."""
    if "partner" in columns:
        return rows[columns["partner"][0]].dropna().isin(rows[name]).mean() > 0.8
    if not {"time", "end", "behaviour"} <= columns.keys():
        return False
    start, end, behaviour = (rows[columns[key][0]] for key in ("time", "end", "behaviour"))
    if behaviour.groupby(rows[name]).nunique().min() < 2 or rows[name].nunique() * 4 > len(rows):
        return False
    times = pd.DataFrame({"start": start, "end": end}).apply(pd.to_numeric, errors="coerce")
    times = times.sort_values("start")
    pooled, separate = (
        (times["start"] < ends.shift()).mean()
        for ends in (times["end"], times["end"].groupby(rows[name]))
    )
    is_category = rows[name].groupby(behaviour).nunique().max() < 2
    return pooled > 0.3 and separate == 0 and not is_category


def _guess_animal(rows: pd.DataFrame, columns: dict[str, list[str]], kind: str) -> list[str]:
    """Guess which of the columns of `rows` holds the animal's id, from its name or its values.

    Cleaning tests the values of tracks, in which the movement shows the animal.
    """
    cells = {
        name: rows[name].dropna()
        for name in _list_unmapped(rows, columns)
        if rows[name].duplicated().any()
    }
    names = sorted(filter(is_id_like_name, cells), key=lambda name: not is_animal_name(name))
    varied = [n for n in cells if cells[n].nunique() > 1 and not has_word(n, _NON_ANIMAL_WORDS)]
    if kind == "events":
        names += [name for name in varied if _separates_actors(rows, columns, name)]
    for pattern in {"detections": [_TAG_VALUE, _ID_VALUE], "events": [_ID_VALUE]}.get(kind, []):
        names += [
            name
            for name in varied
            if cells[name].str.fullmatch(pattern).mean() > 0.9
            and not has_word(cells[name].iloc[0], _NON_ANIMAL_WORDS)
            and not has_word(name, words.DATE_WORDS)
        ]
    return names[:1]


def _list_unmapped(rows: pd.DataFrame, columns: dict[str, list[str]]) -> list[str]:
    return [name for name in rows if not any(name in sources for sources in columns.values())]


def infer_time_style(cells: pd.Series) -> str | None:
    """Return the style of a column of times. Ambiguous numbers count as seconds."""
    try:
        return detect_time_style(pa.array(cells.dropna()[:25].astype(str)), str(cells.name), None)
    except EthomineError:
        return "seconds"


def _guess_sources(
    target: str, rows: pd.DataFrame, columns: dict[str, list[str]], kind: str
) -> list[str]:
    """Guess which columns of `rows`, other than the mapped `columns`, are the column `target`."""
    if target == "animal":
        return _guess_animal(rows, columns, kind)
    rows = rows[_list_unmapped(rows, columns)]
    names = [
        name
        for name in rows
        if target in name.split("_") or has_word(name, _COLUMN_WORDS.get(target, ()))
    ]
    if target == "partner" and kind == "events":  # Not partner_sex or recipient_rank.
        return [name for name in names if len(split_words(name)) == 1][:1]
    if target == "time":
        texts = {name: rows[name].dropna().astype(str) for name in rows}
        dates, clocks = (
            [name for name, cells in texts.items() if len(cells) and cells.str.match(regex).all()]
            for regex in (r"\s*\d{1,4}([-/.][^\s:/-]{1,9}[-/.]\d{2}|年)", r"\s*\d\d?:\d\d")
        )
        # A date of birth or release has fewer values than the date of a row.
        dates.sort(key=lambda name: (-texts[name].nunique(), not has_word(name, words.DATE_WORDS)))
        clocks.sort(key=lambda name: texts[name].nunique() * 2 < len(rows))
        timestamps = [name for name in dates if texts[name].str.contains(":").any()]
        if (
            timestamps
            and clocks
            and texts[clocks[0]].nunique() > 2 * texts[timestamps[0]].nunique()
        ):
            timestamps = []
        if timestamps or clocks or not names:
            return timestamps[:1] or [*dates[:1], *clocks[:1]]
        numbers = [name for name in names if name not in dates]
        is_clock = numbers and detect_clock_notation(pa.array(texts[numbers[0]]), numbers[0])[0]
        return [*dates[:1], numbers[0]] if is_clock else numbers[:1] or dates[:1]
    if target == "reader" and not names and any(has_word(n, ("transponder", "rfid")) for n in rows):
        names = [n for n in rows if rows[n].str.fullmatch(r"\w{1,12}").all()]
        names = [n for n in names if not is_id_like_name(n)]
        names = [n for n in names if 1 < rows[n].nunique() < 65]
    return names[:1]


def _is_plausible(rows: pd.DataFrame, match: KindMatch) -> bool:
    """Reject as detections a "reader" that moves (a GPS logger) or is an observer's location."""
    if match.kind != "detections":
        return True
    reader = match.columns["reader"][0]
    track_columns = _map_columns(rows, "tracks", ()).columns
    axes = [track_columns[name][0] for name in ("lon", "lat", "x", "y") if name in track_columns]
    is_moving = axes and (rows.groupby(reader)[axes].nunique() > 1).any(axis=None)
    behaviour = _map_columns(rows, "events", ("behaviour",)).columns.get("behaviour", [""])[0]
    is_coded = has_word(behaviour, _COLUMN_WORDS["behaviour"] - {"activity"})
    return not (is_moving or is_coded or (behaviour and reader == "location"))


def _is_sensor(cells: pd.Series) -> bool:
    numbers = pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce")
    return numbers.notna().mean() > 0.8 and numbers.nunique() > 3
