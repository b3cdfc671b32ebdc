"""Resolve the citations of `Section.add_methods` to full references, as text and BibTeX."""

import hashlib
import re
import tomllib
from collections.abc import Iterable
from typing import NamedTuple

from ethomine.core.paths import RESOURCES_DIRECTORY

_LATEX_ESCAPES = {character: f"\\{character}" for character in "&%$#_"} | {
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
}


class FullReference(NamedTuple):
    """One entry of the reference list."""

    text: str
    bibtex: str


def resolve_references(citations: Iterable[str]) -> list[FullReference]:
    """Return the distinct references of `citations`, in alphabetical order.

    A citation resolves to the entry of ``references.toml`` whose key it equals, or whose title it
    contains. Any other is listed as it was written.

    >>> resolve_references(["westfall1993"])[0].text[:49]
    'Westfall PH, Young SS (1993). Resampling-based mu'
    """
    entries = tomllib.loads((RESOURCES_DIRECTORY / "references.toml").read_text("utf-8"))
    titles = {key: _normalise_text(entry["title"].split(":")[0]) for key, entry in entries.items()}
    references = set()
    for citation in set(citations):
        text = _normalise_text(citation)
        matches = [
            key
            for key, entry in entries.items()
            if key == citation
            or (titles[key] in text and _normalise_text(entry["author"].split(",")[0]) in text)
        ]
        if matches:
            key = matches[0]
            references.add(
                FullReference(_format_text(entries[key]), _format_bibtex(key, entries[key]))
            )
        else:
            key = "reference" + hashlib.sha256(citation.encode()).hexdigest()[:6]
            bibtex = _format_bibtex(key, {"type": "misc", "note": citation})
            references.add(FullReference(citation, bibtex))
    return sorted(references, key=lambda reference: reference.text.casefold())


def _normalise_text(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _format_text(entry: dict[str, str]) -> str:
    authors = re.sub(r"[,.]|(?<=\.) (?!and )", "", entry["author"])
    authors = authors.replace(" and others", " et al.").replace(" and ", ", ")
    venue = entry.get("journal") or entry.get("booktitle") or entry["publisher"]
    source = ", ".join(
        filter(None, [f"{venue} {entry.get('volume', '')}".strip(), entry.get("pages")])
    )
    doi = f" https://doi.org/{entry['doi']}" if "doi" in entry else ""
    return f"{authors} ({entry['year']}). {entry['title']}. {source.replace('--', '–')}.{doi}"


def _format_bibtex(key: str, entry: dict[str, str]) -> str:
    lines = [f"@{entry['type']}{{{key},"]
    for field, value in entry.items():
        escaped = value if field == "doi" else value.translate(str.maketrans(_LATEX_ESCAPES))
        if field != "type":  # Double braces keep the capitals of a title.
            lines.append(f"  {field} = {{{f'{{{escaped}}}' if field == 'title' else escaped}}},")
    return "\n".join([*lines, "}"])
