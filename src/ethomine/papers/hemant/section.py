"""The report's section on Hemant et al."""

import altair as alt
import pandas as pd

from ethomine.analyses.interactions.report.findings import HEMANT_REFERENCE
from ethomine.papers.hemant.tables import ROUNDS
from ethomine.papers.sections import DatasetSection
from ethomine.papers.tables import PaperTables, iter_datasets, select_dataset
from ethomine.report.charts import WIDTH, create_colour_scale
from ethomine.report.section import Section

TITLE = "Hemant et al."


def fill_section(section: Section, tables: PaperTables) -> None:
    """Add the patterns and the plot of running time, for each data set."""
    for data, provenance, times in iter_datasets(tables["running_time"]):
        dataset_section = DatasetSection(section, data, provenance)
        section.add_heading(f"{data}: {times['trees'].iloc[0]:,} trees")
        patterns = select_dataset(tables["patterns"], data)
        dataset_section.add_table(
            patterns.sort_values(["size", "support"], ascending=False, kind="stable"),
            "Patterns at 8 to 9%",
            "FITM counts whole trees, FISTM subtrees, and FP-growth the sets of labels in a tree.",
            {"miner": "Miner", "pattern": "Pattern", "size": "Size", "support": "Trees"}
            | {"share": "Share", "percent": "Frequent at (%)"},
            formats={"Share": ".1%"},
        )
        dataset_section.add_figure(
            _draw_running_time(times),
            "Running time",
            "Median and quartiles of processor time, and the patterns found, at each threshold.",
        )
    section.add_methods(
        "Trees were mined for whole trees, induced subtrees and itemsets, whatever the order of "
        f"siblings. Each time is the median of {ROUNDS} runs on one core, from trees in memory to "
        "a table of patterns. The miners find the paper's patterns without writing out every "
        "isomorph as it does, so the times are not those of its algorithm.",
        [HEMANT_REFERENCE],
    )


def _draw_running_time(times: pd.DataFrame) -> alt.TopLevelMixin:
    milliseconds = times[["seconds", "seconds_low", "seconds_high"]] * 1000
    rows = times[["miner", "percent", "patterns"]].join(
        milliseconds.set_axis(["time", "low", "high"], axis=1)
    )
    base = alt.Chart(rows, width=WIDTH // 2 - 30, height=200).encode(
        x=alt.X("percent:Q", title="Threshold (%)").scale(zero=False).axis(tickMinStep=1),
        color=alt.Color("miner:N", title=None, scale=create_colour_scale(rows["miner"])).legend(
            symbolOpacity=1
        ),
    )
    band = base.mark_area(opacity=0.15).encode(
        y=alt.Y("low:Q", title="Running time (ms)"), y2="high"
    )
    line = base.mark_line(point=True)
    return (band + line.encode(y="time:Q")) | line.encode(y=alt.Y("patterns:Q", title="Patterns"))
