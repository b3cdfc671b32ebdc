"""Write the features, training examples and links of one partition of a recording."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ethomine.analyses.classify import schemas
from ethomine.analyses.classify.features.extraction import WindowedChunk
from ethomine.analyses.classify.features.pair_totals import PairTimeAccumulator
from ethomine.analyses.classify.features.windows import WindowSpec
from ethomine.analyses.classify.labels.bouts import LabelBouts
from ethomine.analyses.classify.labels.examples import attach_labels
from ethomine.analyses.classify.recording.reader import ChunkedRecording


class FeaturePartitionPaths(NamedTuple):
    """The outputs of one job."""

    features: Path
    examples: Path
    links: Path
    recorded: Path


def write_partition(
    recording: ChunkedRecording,
    window_spec: WindowSpec,
    paths: FeaturePartitionPaths,
    *,
    job_index: int = 0,
    job_count: int = 1,
    labels: LabelBouts | None = None,
    training_specs: Sequence[WindowSpec] = (),
) -> None:
    """Write all windows by `window_spec`, and those with `labels` by each of `training_specs`."""
    step = recording.spec.step
    chunk_indices = np.array_split(np.arange(len(recording.chunks)), job_count)[job_index]
    # One table stores all lengths, so it has the union of their scales: see `read_examples`.
    metadata = schemas.WindowMetadata(
        scales_by_window=[(s.window, [*s.scales]) for s in training_specs]
    )
    all_scales = sorted({scale for spec in training_specs for scale in spec.scales})
    training_specs = [spec._replace(scales=all_scales) for spec in training_specs]
    margin = max(spec.compute_margin(step) for spec in [window_spec, *training_specs])
    with (
        schemas.WINDOWS.open_writer(
            paths.features, schemas.WindowMetadata(window=window_spec.window)
        ) as features,
        schemas.WINDOWS.open_writer(paths.examples, metadata) as examples,
        schemas.RECORDED_TICKS.open_writer(
            paths.recorded, schemas.RecordedTicksMetadata(step=step)
        ) as recorded,
    ):
        accumulator = PairTimeAccumulator(recording.extents, recorded)
        for bounds in recording.chunks.iloc[chunk_indices].itertuples():
            chunk = recording.read_chunk(bounds, margin)
            windowed, all_windows = WindowedChunk(chunk, recording.spec, window_spec), None
            if not windowed.is_empty:
                all_windows = windowed.extract_features()
                all_windows.write_rows(features)
                accumulator.add_chunk(windowed)
            for spec in training_specs:
                assert labels is not None
                windowed = WindowedChunk(chunk, recording.spec, spec)
                reusable = all_windows if spec == window_spec else None
                if labelled := attach_labels(labels, windowed, reusable):
                    labelled.write_rows(examples)
    schemas.LINKS.write(paths.links, accumulator.build_links())
