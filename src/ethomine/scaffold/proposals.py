"""Collect the analyses that each registered method proposes for the drafted data sets."""

from collections.abc import Sequence
from importlib import import_module

from ethomine.analyses.registry import ANALYSES
from ethomine.config.proposal import DatasetSummary, DraftBlock, StudyDraft
from ethomine.scaffold.inference import ConfigInference


def collect_proposals(inferences: Sequence[ConfigInference]) -> list[DraftBlock]:
    """Call each method's ``proposal`` module, as `ethomine.config.proposal` specifies."""
    readable = [inference for inference in inferences if not inference.preview.problems]
    study = StudyDraft([_summarise_dataset(item, len(readable) > 1) for item in readable])
    modules = [import_module(f"ethomine.analyses.{method}.proposal") for method in ANALYSES]
    for dataset in study.datasets:
        for module in sorted(modules, key=lambda module: module.RANK):
            for block in module.propose_analyses(dataset, study):
                study.analyses.append(block)
                if ANALYSES[block.keys["method"]].writes_events:
                    dataset.labelled_by = block.name
    return study.analyses


def _summarise_dataset(inference: ConfigInference, needs_prefix: bool) -> DatasetSummary:
    return DatasetSummary(
        name=inference.block.name,
        kind=inference.kind,
        keys=inference.block.keys,
        raw_rows=inference.first_file.rows,
        head=inference.preview.head,
        animals=inference.preview.animals,
        group_columns=list(inference.preview.count_groups()),
        is_dated=inference.is_dated,
        has_local_times=inference.has_local_times,
        behaviours=inference.preview.behaviours,
        name_prefix=f"{inference.block.name}_" * needs_prefix,
    )
