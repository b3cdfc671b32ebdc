"""The report's section on Cabanes and Bennani."""

import pandas as pd

from ethomine.analyses.discover.report.charts import LINK, ActivityCharts
from ethomine.analyses.discover.report.methods import REFERENCE
from ethomine.papers.cabanes import figures
from ethomine.papers.cabanes.constants import (
    CLUSTER_COUNTS,
    SIGNIFICANCE_RULE,
    SUBSAMPLE_COUNT,
    SUBSAMPLE_FRACTION,
)
from ethomine.papers.sections import DatasetSection
from ethomine.papers.tables import PaperTables, iter_datasets, select_dataset
from ethomine.report.charts import create_colour_scale
from ethomine.report.section import Section

TITLE = "Cabanes and Bennani 2010"
_SCORE_TITLES = {"rand": "Rand index", "jaccard": "Jaccard index", "stability": "Stability"}
_MATCH_TITLES = {"activity": "Found", "observed": "Mostly", "purity": "Purity"}
_PERCENT_FORMATS = dict.fromkeys(["Purity", "Time", "Published", "Of all transport"], ".0%")


def fill_section(section: Section, tables: PaperTables) -> None:
    """Add the figures, the two validations and the two case studies."""
    _add_illustrations(section, tables)
    section.add_heading("Section 3.1: clustering")
    for data, provenance, scores in iter_datasets(tables["clustering"]):
        _add_clustering(DatasetSection(section, data, provenance), scores)
    section.add_heading("Table 1: dissimilarity")
    dunn = tables["table_1"].pivot_table("dunn", ["data", "standing"], "measure", sort=False)
    section.add_table(
        dunn.reset_index().rename(columns=str.capitalize),
        "Table 1. The Dunn index of each measure: higher is better. The paper's values and "
        "generators are lost. Ward's distance is given both plain and squared.",
    )
    for data, provenance, sectors in iter_datasets(tables["sectors"]):
        section.add_heading("Section 4.2: the shop")
        _add_shop(
            DatasetSection(section, data, provenance),
            sectors,
            select_dataset(tables["transitions"], data),
        )
    for data, provenance, activities in iter_datasets(tables["activities"]):
        section.add_heading("Section 4.3: the ants")
        _add_colony(DatasetSection(section, data, provenance), activities, tables)
    section.add_methods(
        "Figures 1 to 3 and the clustering scores use the published rule of DS2L-SOM, on maps "
        f"trained in batches. k-means and single linkage were cut at the number of clusters, from "
        f"{CLUSTER_COUNTS[0]} to {CLUSTER_COUNTS[-1]}, with the least Davies-Bouldin index. "
        f"Stability is the mean Jaccard index between the clusterings of {SUBSAMPLE_COUNT} "
        f"subsamples of {SUBSAMPLE_FRACTION:.0%}, on "
        "the points that two share. The shop and the ants are ethomine's discover analysis with "
        "the paper's windows; it departs from the paper in how it merges density peaks and "
        "compares segments, and has two hidden Markov models in place of the paper's S-HMM.",
        [REFERENCE],
    )


def _add_illustrations(section: Section, tables: PaperTables) -> None:
    section.add_heading("Figures 1 to 3: the method")
    for data, provenance, points in iter_datasets(tables["figure_points"]):
        view, number = DatasetSection(section, data, provenance), points["figure"].iloc[0]
        if number == 1:
            parts = (
                select_dataset(tables[f"figure_1_{part}"], data) for part in ("prototypes", "links")
            )
            view.add_figure(
                figures.plot_stages(points, *parts), "Figure 1", "The stages of DS2L-SOM."
            )
        else:
            chart = figures.plot_density(points, select_dataset(tables["densities"], data))
            view.add_figure(chart, f"Figure {number}", "A density, estimated from the map alone.")


def _add_clustering(view: DatasetSection, scores: pd.DataFrame) -> None:
    view.section.add_text(
        "The paper reports these comparisons in words, and does not name its ten problems. "
        f"DS2L-SOM is the published rule; {SIGNIFICANCE_RULE} tests each dip in density, and is "
        "what a study uses. Its constants were chosen partly on fcps, so its scores here flatter "
        "it. Davies-Bouldin cannot choose one cluster, the right answer for golfball."
    )
    means = (
        scores.assign(correct=scores["clusters"] == scores["true_clusters"])
        .groupby("method", sort=False, as_index=False)
        .agg(dict.fromkeys(_SCORE_TITLES, "mean") | {"correct": "sum"})
    )
    view.add_table(
        means,
        "Section 3.1",
        f"Means over {scores['problem'].nunique()} problems.",
        {"method": "Method", **_SCORE_TITLES, "correct": "Right number of clusters"},
        formats=dict.fromkeys(_SCORE_TITLES.values(), ".3f"),
    )
    for score, name in _SCORE_TITLES.items():
        view.add_figure(figures.plot_scores(scores, score), name, "Each method on each problem.")


def _add_shop(view: DatasetSection, sectors: pd.DataFrame, moves: pd.DataFrame) -> None:
    view.add_table(
        sectors.sort_values("share", ascending=False),
        "Sectors and hot spots",
        "Each sector's share of the time spent past the entrance.",
        _MATCH_TITLES
        | {"description": "Description", "neighbours": "Joined to"}
        | {"share": "Time", "published_share": "Published"},
        formats=_PERCENT_FORMATS,
    )
    names = _build_labels(sectors)
    moves = moves.assign(**{LINK: moves["activity"].map(names), "next": moves["next"].map(names)})
    charts = ActivityCharts(list(names.values()), create_colour_scale(names.values()))
    chart = charts.plot_transitions(moves)
    view.add_figure(chart, "Figure 7", "How often customers pass between the sectors.", link=LINK)


def _add_colony(view: DatasetSection, activities: pd.DataFrame, tables: PaperTables) -> None:
    view.add_table(
        activities,
        "Activities",
        "Each activity, with the observed behaviour that fills most of it.",
        _MATCH_TITLES | {"description": "Description", "share": "Time", "animals": "Ants"},
        formats=_PERCENT_FORMATS,
    )
    view.add_table(
        select_dataset(tables["table_2"], view.data),
        "Table 2",
        "The activities into which observed transport fell, and the ants that show each.",
        {"activity": "Found", "of_transport": "Of all transport", "purity": "Purity"}
        | {"transporters": "Ants seen to transport", "others": "Other ants"},
        formats=_PERCENT_FORMATS,
    )
    caption = "Observed transport, and the activity that holds most of it."
    view.add_figure(
        figures.plot_transport(select_dataset(tables["figure_11"], view.data)), "Figure 11", caption
    )
    timeline = select_dataset(tables["dynamics"], view.data).replace(
        {"activity": _build_labels(activities)}
    )
    chart = figures.plot_dynamics(timeline, create_colour_scale(timeline["activity"]))
    view.add_figure(chart, "Figure 12", "The number of ants in each activity during the move.")


def _build_labels(activities: pd.DataFrame) -> dict[str, str]:
    """Map each activity to its name, followed by its observed behaviour in brackets."""
    suffixes = (" (" + activities["observed"] + ")").fillna("")
    return dict(zip(activities["activity"], activities["activity"] + suffixes, strict=True))
