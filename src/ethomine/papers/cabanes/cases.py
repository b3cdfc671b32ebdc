"""Section 4: the shop's sectors and the ants' activities, from the discover analyses."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ethomine.analyses.discover.model import BACKGROUND_CODE
from ethomine.analyses.discover.schemas import AGREEMENT
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.times import to_seconds
from ethomine.intervals.bouts import compute_durations
from ethomine.papers.provenance import PaperSource
from ethomine.papers.tables import (
    PaperSchema,
    PaperTables,
    add_provenance,
    concat_tables,
    get_result_path,
    load_published_values,
)
from ethomine.storage.tables import FLOAT, INTEGER, TEXT, read_table

ENTRANCE, TRANSPORT = "entrance", "transport"
_ACTIVITY_COLUMNS = {"activity": TEXT, "description": TEXT, "observed": TEXT, "purity": FLOAT}
SCHEMAS = {
    "cases": PaperSchema(experiment=TEXT, found=INTEGER, observed=INTEGER, adjusted_rand=FLOAT),
    "sectors": PaperSchema(
        **_ACTIVITY_COLUMNS, neighbours=INTEGER, share=FLOAT, published_share=FLOAT
    ),
    "transitions": PaperSchema(activity=TEXT, next=TEXT, count=INTEGER, probability=FLOAT),
    "activities": PaperSchema(**_ACTIVITY_COLUMNS, share=FLOAT, animals=INTEGER, mean_hour=FLOAT),
    "dynamics": PaperSchema(hour=FLOAT, activity=TEXT, animals=FLOAT),
    "table_2": PaperSchema(
        activity=TEXT,
        of_transport=FLOAT,
        purity=FLOAT,
        transporters=INTEGER,
        others=INTEGER,
        workers=INTEGER,
    ),
    "figure_11": PaperSchema(animal=TEXT, by=TEXT, start=FLOAT, end=FLOAT),
}


def rebuild_case_tables(sources: Sequence[PaperSource]) -> PaperTables:
    """Return the tables of `SCHEMAS`."""
    return concat_tables(map(_tabulate_case, sources), SCHEMAS)


def _tabulate_case(source: PaperSource) -> PaperTables:
    def read_result(name: str) -> pd.DataFrame:
        return read_table(get_result_path(source, name))

    agreement = read_result("agreement")
    required_label = ENTRANCE if source.experiment == "shop" else TRANSPORT
    if required_label not in agreement["observed"].to_numpy():
        raise EthomineError(
            f"`papers.cabanes.{source.experiment}` needs {source.analysis} to have `labels` that "
            f"name {required_label!r}.",
            ErrorCode.INVALID_STUDY,
            key="labels",
        )
    activities = match_observed_labels(read_result("activities"), agreement)
    if source.experiment == "shop":
        tables = tabulate_shop(activities, read_result("transitions"))
    else:
        labels = read_table(Path("data", str(source.labels), "clean.parquet"))
        tables = tabulate_colony(
            activities, agreement, read_result("timeline"), read_result("events"), labels
        )
    metadata = AGREEMENT.read_metadata(get_result_path(source, "agreement"))
    summary = {
        "experiment": source.experiment,
        "found": len(activities),
        "observed": agreement["observed"].nunique(),
        "adjusted_rand": metadata.adjusted_rand,
    }
    tables["cases"] = pd.DataFrame([summary])
    return {name: add_provenance(rows, source) for name, rows in tables.items()}


def match_observed_labels(activities: pd.DataFrame, agreement: pd.DataFrame) -> pd.DataFrame:
    """Add to each activity, except the background, its most frequent observed behaviour."""
    ranked = agreement.sort_values("windows", ascending=False, kind="stable")
    best_matches = ranked.drop_duplicates("activity").rename(columns={"of_activity": "purity"})
    rows = activities[(activities["code"] != BACKGROUND_CODE) & (activities["share"] > 0)]
    return rows.merge(best_matches[["activity", "observed", "purity"]], how="left")


def tabulate_shop(sectors: pd.DataFrame, transitions: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Count each sector's neighbours, and its share of the time spent past the entrance."""
    names = sectors["activity"]
    moves = transitions[transitions["activity"].isin(names) & transitions["next"].isin(names)]
    edges = moves[["activity", "next"]]
    undirected_edges = pd.concat([edges, edges.set_axis(["next", "activity"], axis=1)])
    inner_shares = sectors["share"].where(sectors["observed"] != ENTRANCE)
    sectors = sectors.assign(
        neighbours=names.map(undirected_edges.groupby("activity")["next"].nunique()).fillna(0),
        share=inner_shares / inner_shares.sum(),
        published_share=sectors["observed"].map(load_published_values("cabanes")["shop"]["shares"]),
    )
    return {"sectors": sectors, "transitions": moves}


def tabulate_colony(
    activities: pd.DataFrame,
    agreement: pd.DataFrame,
    timeline: pd.DataFrame,
    bouts: pd.DataFrame,
    labels: pd.DataFrame,
) -> dict[str, pd.DataFrame]:
    """Tabulate the colony's timeline in hours, and the activities of observed transport."""
    origin = to_seconds(timeline["time"]).min()
    dynamics = timeline.assign(hour=(to_seconds(timeline["time"]) - origin) / 3600)
    sums = dynamics.assign(weighted=dynamics["hour"] * dynamics["animals"]).groupby("activity")
    mean_hour = sums["weighted"].sum() / sums["animals"].sum()

    transport_bouts = labels[labels["behaviour"] == TRANSPORT]
    first_bouts = bouts.drop_duplicates(["behaviour", "animal"])
    is_transporter = (
        first_bouts["animal"].isin(transport_bouts["animal"]).groupby(first_bouts["behaviour"])
    )
    table = agreement[agreement["observed"] == TRANSPORT].sort_values("windows", ascending=False)
    table = table.rename(columns={"of_observed": "of_transport", "of_activity": "purity"}).assign(
        transporters=table["activity"].map(is_transporter.sum()),
        others=table["activity"].map(is_transporter.size() - is_transporter.sum()),
        workers=bouts["animal"].nunique(),
    )
    matched_bouts = bouts[bouts["behaviour"] == table["activity"].iloc[0]]
    spans = pd.concat([transport_bouts.assign(by="observed"), matched_bouts.assign(by="found")])
    start = (to_seconds(spans["time"]) - origin) / 3600
    return {
        "activities": activities.assign(mean_hour=activities["activity"].map(mean_hour)),
        "dynamics": dynamics,
        "table_2": table,
        "figure_11": spans.assign(
            start=start, end=start + compute_durations(spans["time"], spans["end"]) / 3600
        ),
    }
