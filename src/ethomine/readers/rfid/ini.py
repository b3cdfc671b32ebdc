"""The INI files that accompany Eco-HAB and IntelliCage data: timelines and setups."""

import configparser
from collections.abc import Iterator
from typing import NamedTuple

from ethomine.readers.registry import FileFormat
from ethomine.readers.source import InputSource, RawBatch, ReaderMetadata


class TimelineSection(NamedTuple):
    """A named interval of a timeline. Its times are year-first text, in `timezone` if given."""

    name: str
    start: str
    end: str
    timezone: str | None


def _list_head_keys(source: InputSource) -> set[str]:
    """Return the keys in the first lines of a file that starts with a section header."""
    if b"[" not in source.head[:2048]:
        return set()
    lines = [text for line in source.head_lines if (text := line.strip()) and text[0] not in "#;"]
    if not (lines and lines[0].startswith("[") and lines[0].endswith("]")):
        return set()
    return {line.partition("=")[0].strip().lower().rstrip("0123456789") for line in lines}


def is_timeline(source: InputSource) -> bool:
    """Test if `source` defines the phases of an experiment."""
    keys = _list_head_keys(source)
    return keys >= {"start", "end"} or keys >= {"startdate", "enddate"}


def is_setup(source: InputSource) -> bool:
    """Test if `source` gives the positions of an Eco-HAB's antennas."""
    return "entrance_antenna" in _list_head_keys(source)


def _parse_sections(source: InputSource) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_file(source.read_lines(), source.name)
    except configparser.Error as error:
        raise source.create_read_error(" ".join(error.message.split())[:300]) from None
    return {
        name: {key: value.strip("\"'") for key, value in parser[name].items()}
        for name in parser.sections()
    }


def read_timeline(source: InputSource) -> list[TimelineSection]:
    """Read Eco-HAB's ``config.txt``, or the ``timeline.ini`` of an IntelliCage experiment."""

    def format_bound(name: str, bound: str) -> str:
        if bound in (keys := sections[name]):
            return keys[bound]
        if f"{bound}date" not in keys:
            raise source.create_error(f"the section [{name}] has no {bound}.")
        date = "-".join(keys[f"{bound}date"].split(".")[::-1])  # Eco-HAB writes 16.06.2014.
        return f"{date} {keys.get(f'{bound}time', '00:00')}"

    sections = _parse_sections(source)
    return [
        TimelineSection(
            name, format_bound(name, "start"), format_bound(name, "end"), keys.get("tzinfo")
        )
        for name, keys in sections.items()
    ]


def read_layout(source: InputSource) -> dict[str, list[str]]:
    """Return the places on either side of each antenna of an Eco-HAB setup."""
    layout: dict[str, list[str]] = {}
    for place, keys in _parse_sections(source).items():
        for key, antenna in keys.items():
            if "antenna" in key:
                layout.setdefault(antenna, []).append(place)
    for antenna, places in layout.items():
        if len(places) > 2:
            raise source.create_error(f"antenna {antenna} has over two sides: {', '.join(places)}.")
    return dict(sorted(layout.items()))


def read_ini(source: InputSource) -> Iterator[RawBatch]:
    """Yield one batch with no rows. For a setup, its metadata has the layout."""
    metadata = ReaderMetadata(companion_files=[source.name])
    if is_setup(source):
        metadata.layout = read_layout(source)
    elif not getattr(source.settings, "phases", None):
        remark = f"{source.name} is a timeline. To use its phases, name it under `phases`."
        metadata.remarks = [remark]
    yield RawBatch(metadata=metadata)


FORMAT = FileFormat(
    "ini", lambda source: is_setup(source) or is_timeline(source), read_ini, rank=20
)
