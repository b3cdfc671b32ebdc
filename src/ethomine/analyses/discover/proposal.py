"""The `discover` analysis that `ethomine init` proposes."""

from collections.abc import Iterator

from ethomine.config.proposal import DatasetSummary, DraftBlock, StudyDraft
from ethomine.trajectory.accelerometer import find_accelerometers

RANK = 20
MIN_ROWS_OF_ANIMAL = 300


def propose_analyses(dataset: DatasetSummary, study: StudyDraft) -> Iterator[DraftBlock]:
    """Propose discovery if nothing else labels `dataset`, and some animal has enough rows."""
    has_enough_rows = dataset.animals["rows"].max() >= MIN_ROWS_OF_ANIMAL
    if dataset.kind in ("tracks", "detections") and has_enough_rows and not dataset.labelled_by:
        block = dataset.draft_analysis("activities", "Find behaviours, with no labels.", "discover")
        if (sensors := dataset.sensor_columns) and not find_accelerometers(dataset.head.columns):
            block.guess_key("sensors", sensors, "the readings that describe behaviour")
        yield block
