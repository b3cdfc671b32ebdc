"""The part of a study that one job is given."""

from collections.abc import Sequence
from typing import Any

from ethomine.config.base import ConfigModel
from ethomine.datasets.sources import SourceFile


class JobSettings(dict[str, Any]):
    """A rule's `settings` parameter.

    Snakemake compares the dictionary's items to decide on a rerun. The attributes carry the same
    values to the job, already parsed. `config` has only the selected `keys`, so that a job that
    reads another key fails instead of going stale.
    """

    def __init__(
        self,
        config: ConfigModel,
        keys: Sequence[str],
        seed: int,
        files: dict[str, list[SourceFile]],
        files_hash: str,
    ) -> None:
        self.config, self.files = config.model_copy(), files
        for key in set(vars(config)) - set(keys):
            del vars(self.config)[key]
        parameters = config.model_dump(mode="json", include=set(keys), by_alias=True)
        super().__init__(parameters=parameters, seed=seed, files=files_hash)
