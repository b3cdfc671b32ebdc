"""Raise the errors that a run of `classify` would, without fitting a model."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from ethomine.analyses.classify.config import Classify
from ethomine.analyses.classify.models.saved import SavedClassifier
from ethomine.analyses.classify.recording.planning import plan_recording, plan_training
from ethomine.analyses.classify.training import prepare_examples
from ethomine.storage.clean_table import CleanTable


def validate_inputs(
    config: Classify,
    tables: Mapping[str, CleanTable],
    animals: pd.DataFrame,
    get_paths: Callable[[str | list[str]], list[Path]],
) -> None:
    """Plan the recording and, with labels, cut them into windows and folds."""
    if config.saved_model:
        plan_recording(tables["data"], SavedClassifier.load(get_paths(config.saved_model)).spec)
        return
    recording, labels = plan_training(
        tables["data"], tables.get("labels"), config, animals, tables.get("review")
    )
    prepare_examples(recording, labels, config, animals)
