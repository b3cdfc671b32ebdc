"""Infer the windowing parameters from the study and the data, or validate a saved model's."""

from copy import replace

import numpy as np
import pandas as pd

from ethomine.analyses.discover.config import Discover
from ethomine.analyses.discover.windows.track_inference import (
    infer_track_config,
    remeasure_body,
)
from ethomine.analyses.discover.windows.window_config import WindowingConfig
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list, suggest_closest_name
from ethomine.intervals.sampling import round_duration
from ethomine.localization.config import DEFAULT_ABSENT_AFTER, LocalizationConfig
from ethomine.localization.stays import fit_localization, list_readers, sample_visits
from ethomine.storage.clean_table import SERIES_KEYS, CleanTable
from ethomine.trajectory.sampling import estimate_series_interval, get_length_unit, sample_rows

RECORDS_PER_WINDOW, STEPS_PER_WINDOW = 15, 10
# However few the reads: longer windows would blur the daily rhythm of an enclosed animal, and join
# separate trips of a free one.
MAX_ENCLOSED_WINDOW, MAX_FREE_WINDOW = 3600.0, 600.0
MAX_PLACES = 500


def infer_config(table: CleanTable, settings: Discover) -> WindowingConfig:
    """Complete `settings` with defaults that are estimated from a sample of `table`."""
    for key in ("sensors", "interval"):
        if getattr(settings, key) and table.metadata.kind == "detections":
            message = f"`{key}` is for tracks; detections are described by their readers."
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key=key)
    layout = table.metadata.layout
    places = sorted({place for sides in layout.values() for place in sides})
    for place in set(settings.outside) - set(places):
        advice = suggest_closest_name(place, places) if places else "The data set has no `layout`."
        message = f"`outside` names {place!r}, which is not a place. {advice}"
        raise EthomineError(message, ErrorCode.UNKNOWN_NAME, key="outside", candidates=places)
    if table.metadata.kind == "tracks":
        return infer_track_config(table, settings)

    readers = list_readers(table)
    if len(places or readers) > MAX_PLACES:
        raise EthomineError(
            f"{len(places or readers):,} readers or places are more than the {MAX_PLACES} that "
            "can describe a window. Check the `reader` column, or group readers with `recode`.",
            ErrorCode.LIMIT_EXCEEDED,
        )
    visits = sample_visits(table, sample_rows(table), settings.same_visit.value)
    is_enclosed = bool(layout) or table.metadata.is_enclosed
    max_window = MAX_ENCLOSED_WINDOW if is_enclosed else MAX_FREE_WINDOW
    window, step = _choose_window_and_step(settings, min(_estimate_window(visits), max_window))
    default_absence = max(DEFAULT_ABSENT_AFTER, window) if is_enclosed else window
    localization = LocalizationConfig(
        absent_after=settings.absent_after.value if settings.absent_after else default_absence,
        same_visit=settings.same_visit.value,
        layout=layout,
        outside=settings.outside,
    )
    return WindowingConfig(
        kind="places" if layout else "readers",
        window=window,
        step=step,
        localization=fit_localization(localization, visits, readers),
        readers=sorted(layout) or readers,
    )


def adapt_saved_config(
    config: WindowingConfig, table: CleanTable, settings: Discover
) -> WindowingConfig:
    """Validate a saved model's `config` against `table`, and apply the `step` of `settings`."""
    if problem := _find_incompatibility(config, table):
        message = f"The `saved_model` {problem}"
        raise EthomineError(message, ErrorCode.INCOMPATIBLE_MODEL, key="saved_model")
    if config.signals and config.signals.body_axis:
        config = remeasure_body(table, config)
    return (
        replace(config, step=min(settings.step.value, config.window)) if settings.step else config
    )


def _estimate_window(visits: list[pd.DataFrame]) -> float:
    """Return the median seconds in which an animal makes `RECORDS_PER_WINDOW` visits."""
    starts = [animal_visits["start"].to_numpy() for animal_visits in visits]
    lag = min(RECORDS_PER_WINDOW, max(map(len, starts)) - 1) or 1
    spans = np.concatenate([times[lag:] - times[:-lag] for times in starts])
    return float(np.median(spans)) if len(spans) else 60.0


def _choose_window_and_step(settings: Discover, span: float) -> tuple[float, float]:
    """Return the window (default: `span`, rounded) and the step, which never exceeds it."""
    step = settings.step.value if settings.step else 0
    window = settings.window.value if settings.window else max(round_duration(span), step)
    return window, step or window / STEPS_PER_WINDOW


def _find_incompatibility(config: WindowingConfig, table: CleanTable) -> str | None:
    """Return why a model with `config` cannot label `table`, as the predicate of a sentence."""
    if (is_tracks := config.kind == "tracks") == (table.metadata.kind == "detections"):
        return f"was made from {'tracks' if is_tracks else 'detections'}, and this data is not."
    if is_tracks:
        return _find_track_incompatibility(config, table)
    if unknown := sorted(set(list_readers(table)) - set(config.readers)):
        return (
            f"has the readers {format_name_list(config.readers)}, but not "
            f"{format_name_list(unknown)}. Rename them with `recode`, or exclude them with `where`."
        )
    actual, expected = (
        {reader: set(sides) for reader, sides in layout.items()}
        for layout in (table.metadata.layout, config.localization.layout)
    )
    if actual and expected and actual != expected:
        return "has a different `layout`. Use the same layout, or discover new activities."
    return None


def _find_track_incompatibility(config: WindowingConfig, table: CleanTable) -> str | None:
    sample, has_positions = sample_rows(table), "lon" in table or "x" in table
    points = set(sample["point"]) if "point" in table else {""} if has_positions else set()
    missing = [name for name in config.sensors if name not in table]
    missing += [point or "positions with no body points" for point in set(config.points) - points]
    if missing:
        return f"needs what this data lacks: {format_name_list(missing)}."
    in_body_lengths = config.signals and config.signals.body_axis
    if config.points and not in_body_lengths and (unit := get_length_unit(table)) != config.unit:
        return (
            f"measures in {config.unit or 'no stated unit'}, and this data in "
            f"{unit or 'no stated unit'}. Give both the same `unit`."
        )
    if (interval := estimate_series_interval(sample, list(SERIES_KEYS))) > 1.5 * config.interval:
        return (
            f"was made from fixes every {config.interval:.3g} s. These come every "
            f"{interval:.3g} s, so their speeds and turns cannot be compared with it."
        )
    return None
