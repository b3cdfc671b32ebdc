"""What `ethomine check` verifies for an interactions analysis."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from ethomine.analyses.interactions.config import Interactions
from ethomine.analyses.interactions.inference.group_comparison import build_tree_design
from ethomine.analyses.interactions.responses import design
from ethomine.analyses.interactions.responses.acts import Acts
from ethomine.analyses.interactions.trees.construction import build_trees
from ethomine.storage.clean_table import CleanTable


def validate_inputs(
    config: Interactions,
    tables: Mapping[str, CleanTable],
    animals: pd.DataFrame,
    get_paths: Callable[[str | list[str]], list[Path]],
) -> None:
    """Raise the `EthomineError` that linking the events or applying the design would raise."""
    events, metadata = tables["data"].read(), tables["data"].metadata
    trees = build_trees(events, config, animals, metadata.unobserved_codes)
    data = design.InteractionData(Acts(trees, metadata), events, animals)
    design.encode_replicates(data, config.replicate)
    design.order_sessions(data, config.session_order)
    if config.compare:
        build_tree_design(design.assign_tree_groups(data, config)[0], config)
