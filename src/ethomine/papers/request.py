"""Add a user's non-public files to the bundled study of the papers."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.paths import STUDIES_DIRECTORY

PAPERS_STUDY = STUDIES_DIRECTORY / "papers.yaml"


def write_papers_study(
    directory: Path,
    baboons: Sequence[Path] = (),
    labels: Sequence[Path] = (),
    rasters: Sequence[Path] = (),
) -> Path:
    """Return the study to run: the bundled one, or a modified copy written in `directory`.

    Parameters
    ----------
    baboons, labels
        The tracks of Muscioni et al. and their behaviour labels.
    rasters
        Sea temperature, for the third variable of the shearwaters' symbols.
    """
    if bool(baboons) != bool(labels):
        message = "Give --baboons and --baboon-labels together: the tracks contain no behaviours."
        raise EthomineError(message, ErrorCode.INVALID_INPUT)
    study, bundled = (yaml.safe_load(PAPERS_STUDY.read_bytes()) for _ in range(2))
    if baboons:
        _add_baboons(study, _to_absolute_paths(baboons), _to_absolute_paths(labels))
    if rasters:
        birds = study["analyses"]["shearwater_sexes"]
        sst = {"raster": _to_absolute_paths(rasters), "quantiles": 3, "names": ["L", "M", "H"]}
        birds["symbols"] = {"speed": birds["symbols"]["speed"], "sst": sst} | birds["symbols"]
    if not (find_spec("jax") and find_spec("optax")):  # Table 1 then says how to get its column.
        for name in study["papers"]["muscioni"]["baboons"]:
            study["analyses"][name]["models"].remove("deepconvlstm")
    if study == bundled:
        return PAPERS_STUDY
    path = directory / PAPERS_STUDY.name
    try:
        directory.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(study, sort_keys=False, allow_unicode=True), "utf-8")
    except OSError as error:
        message = f"Results cannot be written to {directory}: {error.strerror}. Set --out."
        raise EthomineError(message, ErrorCode.UNUSABLE_RESULTS_DIRECTORY) from None
    return path


def _to_absolute_paths(files: Sequence[Path]) -> list[str]:
    return [str(file.absolute()) for file in files]


def _add_baboons(study: dict[str, Any], tracks: list[str], labels: list[str]) -> None:
    study["data"]["baboons"] = {"kind": "tracks", "files": tracks}
    study["data"]["baboon_labels"] = {"kind": "events", "files": labels}
    template = study["analyses"]["troop_behaviour"]
    study["analyses"]["baboon_behaviour"] = template | {
        "data": "baboons",
        "labels": "baboon_labels",
        "models": list(template["models"]),
    }
    paper = study["papers"]["muscioni"]
    paper["baboons"].insert(0, "baboon_behaviour")
    paper["original"] = ["baboon_behaviour"]
