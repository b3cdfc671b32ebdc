"""Build one section of the report. All strings are plain text: the page escapes them."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd
from altair.utils.schemapi import disable_debug_mode

from ethomine.report.charts import SELECTION_PARAMETER, THEME
from ethomine.report.clips import ClipSource, LabelTables
from ethomine.report.columns import format_column
from ethomine.report.content import (
    ClipSet,
    FigureBlock,
    ReportFinding,
    ReviewBlock,
    SectionContent,
    TableBlock,
    TextBlock,
)
from ethomine.report.rendering import LIMITED_ADDRESS_SPACE, ensure_address_space, save_figure
from ethomine.storage.clean_table import CleanTable

MAX_ROWS = 200
"""The rows that a table shows at first. Its filter, sorting and CSV cover all embedded rows."""
MAX_LINKED_ROWS = 2000
"""A bound for callers on the rows of a table of examples."""
MAX_EMBEDDED_ROWS = 100_000


class Section:
    """Builds the `content` of the analysis or data set `name`, whose `kind` labels its heading.

    Tables and figures with the same `link`, the name of a column, share a selection: a click on a
    row or mark selects that column's value in all of them.
    """

    def __init__(self, name: str, kind: str, figure_directory: Path) -> None:
        self.content, self.figure_directory = SectionContent(name=name, kind=kind), figure_directory
        self._clip_source: ClipSource | None = None
        figure_directory.mkdir(parents=True, exist_ok=True)
        disable_debug_mode()  # Otherwise Altair validates each part of a chart, which is slow.

    def add_finding(self, text: str, caveat: str | None = None) -> None:
        """State a result in a plain sentence, with its size and interval. These open the report."""
        self.content.findings.append(ReportFinding(text=text, caveat=caveat))

    def add_caution(self, text: str) -> None:
        """State a limitation of all the findings. It is shown directly below them."""
        self.content.cautions.append(text)

    def add_heading(self, text: str) -> None:
        """Start a subsection."""
        self.content.blocks.append(TextBlock(type="heading", text=text))

    def add_text(self, text: str) -> None:
        """Add a paragraph."""
        self.content.blocks.append(TextBlock(type="text", text=text))

    def add_warning(self, text: str) -> None:
        """Add a highlighted paragraph."""
        self.content.blocks.append(TextBlock(type="warning", text=text))

    def record_default(self, key: str, value: str) -> None:
        """Record the `value` that was derived from the data for a `key` that the study omits."""
        self.content.defaults[key] = value

    def add_methods(self, text: str, references: Sequence[str] = ()) -> None:
        """Add `text` to the methods paragraph, with the full `references` that it cites."""
        self.content.methods.append(text)
        self.content.references += references

    def set_recording(self, recording: CleanTable, labels: LabelTables | None = None) -> None:
        """Set the table from which clips are cut, and the bouts drawn beneath them, by title."""
        self._clip_source = ClipSource(recording, labels or {})

    def cut_clips(
        self, examples: pd.DataFrame, labels: LabelTables | None = None
    ) -> ClipSet | None:
        """Cut a clip for each row (`session`, `animal`, `time`, `end`) of `examples`.

        `labels` add to, or replace by title, those of `set_recording`. Without a recording the
        result is None, and the table that receives it has no player.
        """
        if self._clip_source is None or examples.empty:
            return None
        return self._clip_source.cut_clips(examples, labels or {})

    def add_review(self, examples: pd.DataFrame, behaviours: Sequence[str], caption: str) -> None:
        """Add a subsection of clips for the reader to label, and to save as a file of events.

        `examples` has `session`, `animal`, `time` and `end`, and may have `predicted` and
        `confidence`. `behaviours` are the answers offered; the reader can add others. Nothing is
        added without `set_recording`.
        """
        if self._clip_source is None or examples.empty:
            return
        hints = examples.reindex(columns=["predicted", "confidence"]).astype(object)
        review = ReviewBlock(
            caption=caption,
            behaviours=list(behaviours),
            suggestions=hints["predicted"].fillna("").tolist(),
            confidences=hints["confidence"].where(hints["confidence"].notna(), None).tolist(),
            clips=self._clip_source.cut_clips(examples, {}, truncate=False),
        )
        self.add_heading("Label these clips")
        self.content.blocks.append(review)

    def add_table(
        self,
        rows: pd.DataFrame,
        caption: str,
        *,
        formats: Mapping[str, str] | None = None,
        link: str | None = None,
        filter_by_link: bool = False,
        hidden_columns: Sequence[str] = (),
        collapsed: bool = False,
        link_labels: Mapping[Any, str] | None = None,
        clips: ClipSet | None = None,
    ) -> None:
        """Add `rows` as a table that can be sorted, filtered and saved as CSV.

        Parameters
        ----------
        formats
            A format specification by column, such as ``{"share": ".0%"}``.
        link
            A click on a row selects its value in this column.
        filter_by_link
            Show only the rows with the selected value of `link`, such as a pattern's examples.
        hidden_columns
            Columns not to show, such as a `link` that is only an id.
        collapsed
            Show only the caption until it is clicked.
        link_labels
            With `filter_by_link`, what the page calls each value of `link`. The default is the
            value itself.
        clips
            From `cut_clips`, one for each of `rows`. The table then has a player.
        """
        head = rows.head(MAX_EMBEDDED_ROWS)
        columns = [
            format_column(str(name), values, (formats or {}).get(str(name)))
            for name, values in head.drop(columns=list(hidden_columns)).items()
        ]
        table = TableBlock(
            caption=caption,
            columns=columns,
            row_count=len(head),
            total_row_count=len(rows),
            link=link,
            link_values=head[link].astype(str).tolist() if link else None,
            filter_by_link=filter_by_link,
            collapsed=collapsed,
            link_labels={str(value): label for value, label in (link_labels or {}).items()},
            clips=clips,
        )
        self.content.blocks.append(table)

    def add_figure(
        self,
        chart: alt.TopLevelMixin,
        name: str,
        caption: str,
        *,
        link: str | None = None,
        initial_selection: object = None,
        on_page: bool = True,
    ) -> None:
        """Add a figure, and save it for print as `name`.svg and `name`.png.

        Downsample the chart's data to a few thousand rows, and keep users' text in its values,
        never in field names or expressions. With `link`, it may use `create_highlight_condition`
        and `create_selection_predicate`; `initial_selection` is selected in print and before
        the first click.
        """
        if not re.fullmatch(r"[\w-]+", name):
            raise ValueError(f"`name` becomes a file name, and cannot be {name!r}")
        with alt.data_transformers.enable("default", max_rows=None):
            spec = chart.to_dict(validate=False)
        spec["config"] = THEME | {k: v for k, v in spec.get("config", {}).items() if k != "view"}
        if link:
            value = None if initial_selection is None else str(initial_selection)
            spec.setdefault("params", []).append({"name": SELECTION_PARAMETER, "value": value})
        spec = json.loads(json.dumps(spec), parse_float=_round_float, parse_constant=lambda _: None)
        if ensure_address_space():
            save_figure(spec, self.figure_directory, name)
        elif LIMITED_ADDRESS_SPACE not in self.content.cautions:
            self.add_caution(LIMITED_ADDRESS_SPACE)
        if on_page:
            block = FigureBlock(type="figure", name=name, caption=caption, spec=spec, link=link)
            self.content.blocks.append(block)

    def add_explorer(self, tracks: Mapping[str, Any], caption: str, *, link: str) -> None:
        """Add the maps and strips of ``explorer.js``, which highlight the selected `link`."""
        block = FigureBlock(type="explorer", caption=caption, spec=tracks, link=link)
        self.content.blocks.append(block)

    def save(self, path: Path) -> None:
        """Write `content` as JSON, for `write_page` to assemble."""
        text = json.dumps(self.content.model_dump(), separators=(",", ":"), allow_nan=False)
        path.write_text(text, "utf-8")


def _round_float(text: str) -> float:
    """Round to 8 significant digits, but keep large whole numbers such as times."""
    value = float(text)
    return round(value) if abs(value) >= 1e7 else float(f"{value:.8g}")
