"""Run the stages of discover in one process, which is far faster than starting the workflow."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ethomine.analyses.discover import schemas
from ethomine.analyses.discover.activities import animal_maps, fitting, labelling, segments
from ethomine.analyses.discover.config import Discover
from ethomine.analyses.discover.model import ActivityModel
from ethomine.analyses.discover.summaries.export import CSV_TABLES, write_summaries
from ethomine.analyses.discover.validation import plan_windows
from ethomine.analyses.discover.windows import batches, extraction, stays
from ethomine.core.times import ELAPSED, INSTANT
from ethomine.datasets.simulators import colony, shop
from ethomine.storage.clean_metadata import CleanMetadata
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable
from ethomine.storage.tables import TEXT, TableSchema, read_table

SEED = 1


@dataclass
class DiscoverOutputs:
    directory: Path
    model: ActivityModel

    def __getitem__(self, name):
        return read_table(self.directory / f"{name}.parquet")

    @property
    def adjusted_rand(self):
        return schemas.AGREEMENT.read_metadata(self.directory / "agreement.parquet").adjusted_rand

    @property
    def outages(self):
        return schemas.WINDOWS.read_metadata(self.directory / "windows.parquet").outages

    def find_best_match(self, behaviour):
        rows = self["agreement"]
        return rows[rows["observed"] == behaviour].nlargest(1, "windows").squeeze(axis=0)


def write_clean_table(rows, path, metadata=None):
    """Store `rows` that need no cleaning. Times with no zone are UTC."""
    time_type = INSTANT if pd.api.types.is_datetime64_any_dtype(rows["time"]) else ELAPSED
    rows = rows.assign(session=rows.get("session", ""))
    texts = [*SERIES_KEYS, *rows.columns.intersection(["reader", "behaviour"])]
    times = dict.fromkeys(rows.columns.intersection(["time", "end"]), time_type)
    rows = rows.astype(dict.fromkeys(texts, "str")).sort_values(
        [*SERIES_KEYS, "time"], kind="stable"
    )
    schema = TableSchema(dict.fromkeys(texts, TEXT) | times)
    kind = "detections" if "reader" in rows else "tracks"
    schema.write(path, rows, CleanMetadata(**{"kind": kind} | (metadata or {})))
    return CleanTable(path)


def run_stages(directory, rows, metadata=None, labels=None, batch_count=1, **keys):
    """Write into `directory` what the rules would write for `rows` and the study `keys`."""

    def get_path(name):
        return directory / f"{name}.parquet"

    def list_batch_paths(name):
        (directory / name).mkdir(exist_ok=True)
        return [get_path(f"{name}/{index:02}") for index in range(batch_count)]

    settings = Discover(**{"method": "discover", "data": "x", "resamples": 0} | keys)
    table = write_clean_table(rows, get_path("clean"), metadata)
    labels = None if labels is None else write_clean_table(labels, get_path("labels"))
    names = "stays", "presence", "features", "accounts", "prototypes", "sample", "windows"
    stay_paths, presence, features, moments, prototypes, samples, windows = map(
        list_batch_paths, names
    )
    survey, coverage, segments_path = map(get_path, ["survey", "followed", "segments"])
    model = settings.saved_model and ActivityModel.load(settings.saved_model)
    config = plan_windows(table, settings, lambda pattern: [Path(pattern)])
    batches.write_survey(table, config, survey)
    parts = [batches.SeriesBatch(table.path, survey, i, batch_count) for i in range(batch_count)]
    for i, batch in enumerate(parts):
        stays.locate_animals(batch, stay_paths[i], presence[i])
    for i, batch in enumerate(parts):
        paths = stay_paths[i], presence, features[i], moments[i]
        extraction.extract_features(batch, *paths, settings.max_windows)
    extraction.write_coverage(survey, moments, coverage)
    if stability := None if model else get_path("stability"):
        for i in range(batch_count):
            paths = features[i], coverage, prototypes[i], samples[i]
            animal_maps.map_animals(*paths, settings.training, SEED)
        if segments_path := None if config.signals else segments_path:
            segments.compare_segments(prototypes, segments_path, SEED)
        model = fitting.fit_activity_model(samples, segments_path, settings, SEED)
        model.save(directory / "model.npz")
        fitting.measure_stability(samples, segments_path, model, stability, settings, SEED)
    for i in range(batch_count):
        labelling.label_batch(features[i], model, settings.names, windows[i])
    batches.join_batches(stay_paths, schemas.STAYS, get_path("stays"))
    batches.join_batches(windows, schemas.WINDOWS, get_path("windows"))
    labelling.write_bouts(table, read_table(survey, list(SERIES_KEYS)), windows, get_path("events"))
    outputs = {name: get_path(name) for name in [*schemas.SUMMARIES, "agreement", "hierarchy"]}
    outputs |= {f"{name}_csv": directory / f"{name}.csv" for name in CSV_TABLES}
    write_summaries(
        *map(get_path, ["windows", "events", "stays"]), model, stability, labels, outputs
    )
    return DiscoverOutputs(directory, model)


def recover_colony(seed, directory, **options):
    """Score the activities found in a simulated migration, with the paper's windows."""
    tables = colony.simulate(seed, **options)
    inputs = tables["reads"], {"layout": colony.LAYOUT}, tables["activities"]
    outputs = run_stages(directory, *inputs, window="10 min", step="10 s")
    transport = outputs["agreement"].query("observed == 'transport'").nlargest(1, "windows")
    return {
        "activities": len(outputs.model.centres),
        "adjusted_rand": outputs.adjusted_rand,
        "transport_recall": transport["of_observed"].max(),
        "transport_precision": transport["of_activity"].max(),
    }


def recover_shop(seed, directory):
    """Score the sectors found in a simulated shop, with the paper's windows."""
    tables = shop.simulate(seed)
    outputs = run_stages(
        directory, tables["reads"], {}, tables["sectors"], window="3 min", step="10 s"
    )
    return {"activities": len(outputs.model.centres), "adjusted_rand": outputs.adjusted_rand}
