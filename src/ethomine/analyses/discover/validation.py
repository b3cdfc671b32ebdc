"""Plan a discover analysis: the step that both ``ethomine check`` and ``ethomine run`` take."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from ethomine.analyses.discover.config import Discover
from ethomine.analyses.discover.model import ActivityModel
from ethomine.analyses.discover.summaries.agreement import validate_label_times
from ethomine.analyses.discover.windows.config_inference import adapt_saved_config, infer_config
from ethomine.analyses.discover.windows.extraction import validate_window_count
from ethomine.analyses.discover.windows.scale_check import validate_scale
from ethomine.analyses.discover.windows.stays import iter_stays, measure_presence
from ethomine.analyses.discover.windows.window_config import WindowingConfig
from ethomine.localization.outages import compute_recorded_periods
from ethomine.storage.clean_table import CleanTable

type PathResolver = Callable[[str | list[str]], list[Path]]


def plan_windows(table: CleanTable, settings: Discover, get_paths: PathResolver) -> WindowingConfig:
    """Infer the windowing parameters, or validate the `saved_model` and return its parameters."""
    if not settings.saved_model:
        return infer_config(table, settings)
    model = ActivityModel.load(get_paths(settings.saved_model))
    config = adapt_saved_config(model.config, table, settings)
    validate_scale(model, config, table)
    return config


def validate_inputs(
    config: Discover,
    tables: Mapping[str, CleanTable],
    animals: pd.DataFrame,
    get_paths: PathResolver,
) -> None:
    """Raise the errors of a run that do not depend on the fitted activities."""
    table = tables["data"]
    windowing = plan_windows(table, config, get_paths)
    if config.saved_model:
        ActivityModel.load(get_paths(config.saved_model)).resolve_names(config.names)
    if "labels" in tables:
        validate_label_times(table, tables["labels"])
    series = iter_stays(table, windowing, compute_recorded_periods(table))
    seconds = pd.Series([measure_presence(stays) for _, stays in series], dtype=float)
    validate_window_count(seconds.to_numpy(), windowing, config.max_windows)
