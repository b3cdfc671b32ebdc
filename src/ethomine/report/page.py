"""Assemble the sections into one self-contained HTML page."""

import base64
import platform
import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import vl_convert
import yaml
from markupsafe import Markup, escape
from platformdirs import user_cache_path

from ethomine import __version__
from ethomine.core.paths import RESOURCES_DIRECTORY
from ethomine.datasets.catalogue import compute_checksum
from ethomine.report.content import SectionContent
from ethomine.report.payloads import encode_payloads
from ethomine.report.references import resolve_references
from ethomine.report.rendering import ensure_address_space
from ethomine.report.section import MAX_ROWS

MAX_LISTED_FILES = 50
MAX_PAYLOAD_BYTES = 7_000_000
"""What remains of a page of 10 MB after Vega, the modules, the text and the first table rows."""
TEMPLATE_DIRECTORY = RESOURCES_DIRECTORY / "report"
REPORTED_PACKAGES = (
    *("snakemake", "numpy", "pandas", "pyarrow", "scipy", "numba", "pydivsufsort"),
    *("scikit-learn", "xgboost", "xgboost-cpu", "python-crfsuite", "minisom", "networkx", "altair"),
)


class PageSection:
    """A section's `content`, or the `error` that prevented it, with its settings in the run."""

    def __init__(self, name: str, run: Mapping[str, Any], error: str | None) -> None:
        path = Path(run["sections"][name])
        is_complete = error is None and path.is_file()
        self.error = None if is_complete else error or "It has not been run."
        placeholder = SectionContent(name=name, kind="Failed")
        self.content = SectionContent.read(path) if is_complete else placeholder
        self.directory, self.is_data = path.parent.as_posix(), path.parts[0] == "data"
        self.is_simulated = name in run["simulated"]
        self.settings = {
            setting["key"]: (_format_yaml(setting["value"]), setting["default"])
            for setting in run["settings"][name]
        } | {key: (value, True) for key, value in self.content.defaults.items()}


def write_page(
    path: Path, run: Mapping[str, Any], failed: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Write the report, and return `run` with software versions and input checksums added.

    `run` is the record from `workflow.run_record`, with paths relative to the working directory.
    `failed` has the error message of each section that could not be built.
    """
    record = {**run, "software": _list_versions(), "files": _hash_files(run["files"])}
    sections = [PageSection(name, run, (failed or {}).get(name)) for name in run["sections"]]
    blocks = [block for section in sections for block in section.content.blocks]
    payloads = encode_payloads(blocks, MAX_PAYLOAD_BYTES)
    citations = [text for section in sections for text in section.content.references]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["render_code_spans"] = _render_code_spans
    environment.filters["get_payload"] = lambda block: payloads[id(block)]
    environment.globals["max_rows"] = MAX_ROWS
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("page.html").render(
        run=record,
        sections=sections,
        references=resolve_references(citations),
        max_listed_files=MAX_LISTED_FILES,
        vega=Markup(_load_vega_bundle() if any(b.type == "figure" for b in blocks) else ""),
        import_map=_build_import_map(),
    )
    path.write_text(page, encoding="utf-8")
    return record


def _render_code_spans(text: str) -> Markup:
    """Escape `text`, and render the spans between backticks as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text)))


def _build_import_map() -> dict[str, dict[str, str]]:
    """Embed each ES module as a data URL, under its file name.

    A data URL cannot resolve a relative specifier, so ``./table.js`` becomes ``table.js``.
    """
    imports = {}
    for path in sorted(TEMPLATE_DIRECTORY.glob("*.js")):
        source = path.read_bytes().replace(b' from "./', b' from "')
        imports[path.name] = "data:text/javascript;base64," + base64.b64encode(source).decode()
    return {"imports": imports}


def _load_vega_bundle() -> str:
    """Return Vega as one script. Bundling takes a second, so the result is cached on disk."""
    path = user_cache_path("ethomine") / f"vega-{metadata.version('vl-convert-python')}.js"
    if path.is_file():
        return path.read_text(encoding="utf-8")
    if not ensure_address_space():
        return ""  # The page then has its text and tables only, and the sections say why.
    bundle = vl_convert.javascript_bundle(None)  # type: ignore[arg-type]  # None is the default.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        (temporary_path := path.with_suffix(f".{uuid.uuid4().hex}")).write_text(bundle, "utf-8")
        temporary_path.replace(path)
    return bundle


def _format_yaml(value: Any) -> str:
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False)
    return value if isinstance(value, str) else text.strip()[1:-1]


def _list_versions() -> dict[str, str]:
    versions = {"ethomine": __version__, "Python": platform.python_version()}
    for name in REPORTED_PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _hash_files(files: list[dict[str, str]]) -> list[dict[str, Any]]:
    """List the raw files. The `version` of each is its checksum, except for simulated files."""
    return [
        {
            "name": file["name"],
            "bytes": path.stat().st_size,
            "sha256": file["version"] or compute_checksum(path),
        }
        for file in files
        if (path := Path(file["path"])).is_file()
    ]
