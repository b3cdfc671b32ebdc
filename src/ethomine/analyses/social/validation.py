"""Raise the errors of a social analysis without its permutations, for `ethomine check`."""

from collections.abc import Mapping

import pandas as pd

from ethomine.analyses.social.config import SocialConfig
from ethomine.analyses.social.pipeline import create_no_relations_error, iter_social_groups
from ethomine.analyses.social.sources.recording import SocialRecording
from ethomine.storage.clean_table import CleanTable

MAX_READ_ROWS = 500_000
"""For a larger table, only the choice of keys is validated."""


def validate_inputs(
    config: SocialConfig, tables: Mapping[str, CleanTable], animals: pd.DataFrame, _: object
) -> None:
    """Raise the `EthomineError` that reading ``tables["data"]`` under `config` would raise."""
    groups = iter_social_groups(SocialRecording(tables["data"], animals, config))
    if tables["data"].row_count <= MAX_READ_ROWS:
        has_relations = [bool(group.associations or group.contests) for group in groups]
        if not any(has_relations):
            raise create_no_relations_error(config)
