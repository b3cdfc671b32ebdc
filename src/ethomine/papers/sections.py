"""Shared parts of the papers' report sections: verdicts, and provenance labels on results."""

import re
from collections.abc import Mapping
from typing import Any

import altair as alt
import pandas as pd

from ethomine.papers.provenance import ORIGINAL, REAL, SIMULATED
from ethomine.report.formatting import format_count
from ethomine.report.section import Section

_PROVENANCE_LABELS = {
    ORIGINAL: "the paper's data",
    REAL: "other real data",
    SIMULATED: "simulated data",
}


def add_claims(section: Section, claims: pd.DataFrame) -> None:
    """Add the count of verdicts, the verdicts on details of the `claims`, and their tests."""
    verdicts = claims["holds"].map({True: "holds", False: "does not hold"}).fillna("not tested")
    section.add_finding(summarise_claims(claims))
    for (item, claim), rows in claims.groupby(["item", "claim"], sort=False):
        details = [
            f"{verdicts[index].capitalize()} on {row['data']} ({row['standing']}): {row['ours']}."
            for index, row in rows.iterrows()
        ]
        text = f"{summarise_verdicts(rows['holds'])}: {str(claim).removesuffix('.')} ({item})."
        section.add_finding(text, " ".join(details))
    if not (claims["standing"] == ORIGINAL).any():
        section.add_caution(
            "None of this is the paper's own data. A claim that fails on other data is not refuted "
            "on the paper's; one that holds on a simulation shows only that the method finds what "
            "was planted."
        )
    table = claims.assign(verdict=verdicts, data=claims["data"] + ": " + claims["standing"])
    table = table[["item", "verdict", "claim", "data", "published", "ours"]]
    caption = "Each claim, with the published value beside ours."
    section.add_table(table.rename(columns=str.capitalize), caption)
    tests = claims[["item", "claim", "test"]].drop_duplicates().rename(columns=str.capitalize)
    section.add_table(tests, "When a claim counts as holding", collapsed=True)


def summarise_verdicts(holds: pd.Series) -> str:
    """Summarise one claim's verdicts on several data sets.

    >>> summarise_verdicts(pd.Series([True, None, False], dtype="boolean"))
    'Holds on some data'
    """
    tested = holds.dropna()
    if tested.empty:
        return "Not tested"
    return "Holds" if tested.all() else "Holds on some data" if tested.any() else "Does not hold"


def summarise_claims(claims: pd.DataFrame) -> str:
    """Count the claims that hold, for details provenance.

    >>> holds = pd.array([True, False, None])
    >>> summarise_claims(pd.DataFrame({"standing": SIMULATED, "holds": holds}))
    'Claims hold in 1 of 2 tests on simulated data.'
    """
    tested = claims.dropna(subset="holds")
    parts = [
        f"{holds.sum()} of {format_count(len(holds), 'test')} on {label}"
        for provenance, label in _PROVENANCE_LABELS.items()
        if len(holds := tested.loc[tested["standing"] == provenance, "holds"])
    ]
    return f"Claims hold in {', and in '.join(parts)}." if parts else "No claim could be tested."


class DatasetSection:
    """Adds one data set's tables and figures to a section, details labelled with its provenance."""

    def __init__(self, section: Section, data: str, provenance: str) -> None:
        self.section, self.data, self.label = section, data, f"{data}: {provenance}"

    def add_table(
        self,
        rows: pd.DataFrame,
        item: str,
        caption: str,
        columns: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        """Add a table. `columns` maps those to show to their headers."""
        table = rows[list(columns)].rename(columns=columns) if columns else rows
        self.section.add_table(table, f"{item} ({self.label}). {caption}", **options)

    def add_figure(self, chart: alt.TopLevelMixin, item: str, caption: str, **options: Any) -> None:
        """Add a figure. The label is drawn in it too, so that the saved files include it."""
        name = re.sub(r"\W+", "_", f"{item} {self.data}".lower())
        title = alt.Title(
            self.label, anchor="start", fontWeight="normal", fontSize=11, color="#666"
        )
        chart = chart.properties(title=title)
        self.section.add_figure(chart, name, f"{item}. {caption}", **options)
