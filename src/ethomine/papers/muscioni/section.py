"""The report's section on Muscioni et al."""

import pandas as pd

from ethomine.analyses.classify.report.charts import plot_resolution
from ethomine.analyses.classify.report.findings import METRIC_NAMES, MUSCIONI_REFERENCE
from ethomine.papers.muscioni.protocol import DEEP_MODEL, MODEL_NAMES, PAPER_METRICS, PROPOSED_MODEL
from ethomine.papers.sections import DatasetSection
from ethomine.papers.tables import PaperTables, iter_datasets, select_dataset
from ethomine.report.section import Section

TITLE = "Muscioni et al. 2019"


def fill_section(section: Section, tables: PaperTables) -> None:
    """Add Figure 1, Table 1 and the lifts, for each data set."""
    for data, provenance, windows in iter_datasets(tables["figure_1"]):
        writer = DatasetSection(section, data, provenance)
        section.add_heading(data)
        writer.add_figure(
            plot_resolution(windows),
            "Figure 1",
            "Scores of XGBoost, with no network, against the length of a window.",
        )
        writer.add_table(
            _format_table_1(select_dataset(tables["table_1"], data)),
            "Table 1",
            "Per cent: the mean ± the deviation over folds. Published scores are of baboons.",
        )
        lifts = select_dataset(tables["lift"], data)
        percentages = lifts[["lift", "low", "high", "published"]] * 100
        writer.add_table(
            lifts.assign(**percentages).replace({"against": MODEL_NAMES, "score": METRIC_NAMES}),
            "Lift",
            "The points that XGBoost with the network gains on a model without it.",
            {"against": "Over", "split": "Split", "score": "Score", "lift": "Gain"}
            | {"low": "95% from", "high": "to", "published": "Published"},
            formats=dict.fromkeys(["Gain", "95% from", "to"], "+.1f") | {"Published": "+.0f"},
        )
    if DEEP_MODEL in tables["table_1"]["model"].to_numpy():
        section.add_caution(
            "DeepConvLSTM was not tuned, and a few thousand windows are little to train it on. "
            "Table 1 gives the number of folds on which it was scored."
        )
    else:
        section.add_caution(
            "DeepConvLSTM was not run. It needs the extra `deep`: pip install jax optax"
        )
    section.add_methods(
        "The paper does not say how its ten folds were drawn, or what its baselines were given. "
        "Here they shuffle the windows, and the baselines have no network features. Neighbouring "
        "windows are near copies, so shuffled folds flatter every model: XGBoost is also scored "
        "with whole blocks held out, as are the windows of Figure 1. Intervals are t intervals "
        "over folds, widened for their shared training data.",
        [MUSCIONI_REFERENCE],
    )


def _format_table_1(rows: pd.DataFrame) -> pd.DataFrame:
    """Put the paper's comparison first, in its order of models."""
    rank, is_blocked = rows["model"].map(list(MODEL_NAMES).index), rows["split"] != "shuffled"
    rows = rows.assign(rank=rank, blocked=is_blocked).sort_values(["blocked", "rank", "network"])
    with_network = (rows["network"] & (rows["model"] == PROPOSED_MODEL)).map({True: " + network"})
    table = (rows["model"].map(MODEL_NAMES) + with_network.fillna("")).to_frame("Model")
    table["Folds"] = rows["folds"].map(str) + " " + rows["split"]
    for score in PAPER_METRICS:
        name = METRIC_NAMES[score]
        for header, column in ((name, score), (f"{name}, published", f"published_{score}")):
            table[header] = [
                "" if pd.isna(mean) else f"{100 * mean:.2f} ± {100 * deviation:.1f}"
                for mean, deviation in zip(rows[column], rows[f"{column}_sd"], strict=True)
            ]
    return table
