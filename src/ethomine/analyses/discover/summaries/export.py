"""Write the summary tables of a discover analysis."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from ethomine.analyses.discover import schemas
from ethomine.analyses.discover.model import ActivityModel
from ethomine.analyses.discover.summaries import tables
from ethomine.analyses.discover.summaries.agreement import compare_labels, score_agreement
from ethomine.analyses.discover.summaries.identity import tabulate_identity
from ethomine.analyses.discover.windows.series import WindowBlocks
from ethomine.core.times import from_seconds
from ethomine.intervals.bouts import compute_time_budgets, merge_windows_into_bouts
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable
from ethomine.storage.tables import read_table, write_csv

CSV_TABLES = ("activities", "budgets", "transitions")


def _write_hierarchy(model: ActivityModel, path: Path) -> None:
    rows, choice = pd.DataFrame(), schemas.LevelChoice()
    if model.states:
        hierarchy = model.states.hierarchy
        rows = pd.DataFrame(map(dict, hierarchy.nodes))
        rows["chosen"] = rows["level"] == len(model.centres)
        choice = schemas.LevelChoice(**dict(hierarchy))
    schemas.HIERARCHY.write(path, rows, choice)


def write_summaries(
    windows_path: Path,
    events_path: Path,
    stays_path: Path,
    model: ActivityModel,
    stability_path: Path | None,
    labels: CleanTable | None,
    outputs: Mapping[str, Path],
) -> None:
    """Write each summary to ``outputs[name]``, and `CSV_TABLES` to ``outputs[name + "_csv"]``."""
    windows, metadata = CleanTable(windows_path), schemas.WINDOWS.read_metadata(windows_path)
    config, names, time_type = metadata.config, metadata.names, windows.time_type
    bouts, code_seconds, novel_bouts = read_table(events_path), [], []
    for chunk in WindowBlocks(windows_path).iter_chunks(
        ["time", "start", "end", "code", "novel", "novelty"]
    ):
        rows = chunk.to_pandas()
        code_seconds.append(tables.sum_codes_by_bout(rows, bouts))
        novel_rows = rows[rows["novel"]].drop(columns="time")
        novel_bouts.append(merge_windows_into_bouts(novel_rows, label="code", average=["novelty"]))
    no_resamples = schemas.STABILITY.to_arrow().empty_table().to_pandas()
    stability = read_table(stability_path) if stability_path else no_resamples
    budgets = compute_time_budgets(bouts, [*SERIES_KEYS, *bouts.columns.intersection(["phase"])])
    timeline = tables.compute_timeline(bouts, config.step)
    if config.kind == "tracks":
        spots = tables.tabulate_track_spots(windows)
    else:
        spots = tables.tabulate_place_spots(CleanTable(stays_path), config.places)
    novel = pd.concat(novel_bouts).rename(columns={"time": "start"})
    summaries = {
        "activities": tables.tabulate_activities(model, names, pd.concat(code_seconds), stability),
        "profiles": tables.tabulate_profiles(model, names),
        "distributions": tables.tabulate_state_distributions(model, names, bouts),
        "identity": tabulate_identity(budgets),
        "budgets": budgets.rename(columns={"behaviour": "activity"}),
        "transitions": tables.count_transitions(bouts),
        "timeline": timeline.assign(time=from_seconds(timeline["time"], time_type)),
        "spots": spots,
        "map": tables.tabulate_map_cells(model, names),
        "novel": merge_windows_into_bouts(novel, average=["novelty"]).drop(columns="behaviour"),
    }
    for name, rows in summaries.items():
        schemas.SUMMARIES[name].write(outputs[name], rows, time_type=time_type)
    _write_hierarchy(model, outputs["hierarchy"])
    agreement = compare_labels(windows, labels) if labels else pd.DataFrame()
    score = schemas.AgreementMetadata(adjusted_rand=score_agreement(agreement) if labels else None)
    schemas.AGREEMENT.write(outputs["agreement"], agreement, score)
    for name in CSV_TABLES:
        write_csv(outputs[f"{name}_csv"], read_table(outputs[name]))
