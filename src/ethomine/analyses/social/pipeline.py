"""Analyse every social group of a table, correct for all their tests, and store the results."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ethomine.analyses.social.config import SocialConfig
from ethomine.analyses.social.following import compute_direction_p_values
from ethomine.analyses.social.inference.scores import compute_family_p_values
from ethomine.analyses.social.schemas import SocialMetadata, list_tables
from ethomine.analyses.social.sources import events, reads, tracks
from ethomine.analyses.social.sources.recording import SocialGroup, SocialRecording
from ethomine.analyses.social.structure import GroupStructure
from ethomine.analyses.social.vocabulary import find_group_column
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.geometry import Floats
from ethomine.storage.clean_table import CleanTable
from ethomine.storage.tables import read_table

_SOURCE_KEYS = (
    *("proximity", "step", "flock_gap", "place", "together"),
    *("lag", "displacement_lag", "wins", "losses", "draws"),
)
"""The study keys that apply to some sources only."""


@dataclass(frozen=True)
class SocialResults:
    """The tables of `schemas.list_tables`, by name. Those that the data cannot fill are empty."""

    tables: dict[str, pd.DataFrame]
    metadata: SocialMetadata

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def write_tables(self, paths: Mapping[str, Path], time_type: pa.DataType) -> None:
        """Store each table at its entry of `paths`."""
        for name, schema in list_tables().items():
            schema.write(paths[name], self[name], self.metadata, time_type=time_type)


def read_results(paths: Mapping[str, Path]) -> SocialResults:
    """Read what `SocialResults.write_tables` stored."""
    schemas = list_tables()
    metadata = schemas["groups"].read_metadata(paths["groups"])
    return SocialResults({name: read_table(paths[name]) for name in schemas}, metadata)


def iter_social_groups(recording: SocialRecording) -> Iterator[SocialGroup]:
    """Select the source that suits the table, and reject the keys that it would ignore."""
    table, config = recording.table, recording.config
    kind = table.metadata.kind
    has_partners = kind == "events" and "partner" in table
    if config.group:
        column: str | None = table.resolve_column(config.group, "group")
    elif kind in ("events", "detections") and not has_partners:
        if column := find_group_column(table.schema.names, recording.animals.columns):
            recording.defaults["group"] = column
    else:
        column = None
    if column:
        source, keys, groups = (
            "observed groups",
            "place",
            events.iter_sighting_groups(recording, column),
        )
    elif kind == "tracks":
        source, keys, groups = "tracks", "proximity step lag", tracks.iter_track_groups(recording)
    elif kind == "contacts":
        source, keys, groups = "contacts", "step place", events.iter_contact_groups(recording)
    elif has_partners:
        source, keys = "events with a partner", "wins losses draws together step place"
        groups = events.iter_partner_groups(recording)
    elif kind == "events":
        source, keys = "events without a `partner`", "lag"
        groups = events.iter_behaviour_groups(recording)
    elif table.metadata.layout:
        source, keys = "reads in a layout", "lag displacement_lag"
        groups = reads.iter_layout_groups(recording)
    else:
        source, keys = "reads without a layout", "lag displacement_lag flock_gap"
        groups = reads.iter_feeder_groups(recording)
    for key in _SOURCE_KEYS:
        if getattr(config, key) is not None and key not in keys.split():
            message = f"`{key}` does not apply to {source}, which `{config.data}` holds. Remove it."
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key=key)
    return groups


def create_no_relations_error(config: SocialConfig) -> EthomineError:
    """Create the error for data that relates no two animals."""
    return EthomineError(
        f"No session of `{config.data}` has two animals that were recorded at the same time or "
        "had a contest. If its sessions are records of one group, set `pool_sessions: true`.",
        ErrorCode.INSUFFICIENT_DATA,
        key="pool_sessions",
    )


def analyse_social_structure(
    table: CleanTable, animals: pd.DataFrame, config: SocialConfig, seed: int
) -> SocialResults:
    """Return whatever `table` supports. P-values of pairs are family-wise over all groups."""
    recording = SocialRecording(table, animals, config)
    frames: dict[str, list[pd.DataFrame]] = defaultdict(list)
    maxima: dict[str, Floats] = {}
    null_models = set()
    for group in iter_social_groups(recording):
        structure = GroupStructure(group, recording, seed)
        for name, parts in structure.tables.items():
            frames[name] += [part for part in parts if len(part)]
        for name, own in structure.maxima.items():
            maxima[name] = np.maximum(maxima.get(name, -np.inf), own)
        null_models.add(structure.null_model)
    if not any(frames[name] for name in ("associations", "following", "hierarchy")):
        raise create_no_relations_error(config)
    tables = {}
    for name, schema in list_tables().items():
        if not frames[name]:
            tables[name] = schema.to_arrow(table.time_type).empty_table().to_pandas()
            continue
        rows = pd.concat(frames.pop(name), ignore_index=True)
        if name in maxima:
            rows["habit_p_value"] = compute_family_p_values(
                rows["habit_score"].to_numpy(), maxima[name]
            )
        if name == "associations":
            rows["p_value"] = compute_family_p_values(rows["score"].to_numpy(), maxima[name])
        elif name in maxima:
            direction = compute_direction_p_values(*rows[["count", "reverse_count"]].to_numpy().T)
            rows["p_value"] = np.maximum(rows["habit_p_value"], direction)
        elif name in ("assortment", "changes"):
            rows["p_value"] = _adjust_by_holm(rows["p_value"].to_numpy())
        tables[name] = rows.reindex(columns=list(schema.columns))
    metadata = SocialMetadata(
        definitions=recording.definitions,
        null_models=sorted(filter(None, null_models)),
        defaults=recording.defaults,
        remarks=recording.remarks,
        cautions=sorted(recording.cautions),
        timezone=table.metadata.timezone,
    )
    return SocialResults(tables, metadata)


def _adjust_by_holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[order.argsort()]
