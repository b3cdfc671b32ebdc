"""The fitted activities: all that is needed to label a new recording."""

from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ethomine.analyses.discover.schemas import (
    ActivityModelMetadata,
    LabellingThresholds,
    StateHierarchy,
)
from ethomine.analyses.discover.som.distances import find_nearest
from ethomine.analyses.discover.som.training import TrainingMode, train_map
from ethomine.analyses.discover.states.embedding import FeatureEmbedding
from ethomine.analyses.discover.windows.scaling import RESOLUTION, WindowScaling
from ethomine.analyses.discover.windows.window_config import WindowingConfig
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.stats.hidden_markov import GaussianHmm
from ethomine.storage.models import load_model, save_model

MODEL_VERSION = 2  # Version 2 added `TrackStates`. A model without them is saved as version 1.
NOVELTY_QUANTILE, NOVELTY_MARGIN = 0.995, 1.1
BACKGROUND_CODE = "A0"
_ARRAY_NAMES = ("centres", "profiles", "grid", "hits")  # Stored names, in the order of the fields.


@dataclass(frozen=True)
class TrackStates:
    """The hidden Markov model of tracks, whose steps are a window apart, and its description."""

    hmm: GaussianHmm
    hierarchy: StateHierarchy
    quantiles: Floats
    """States × `descriptions.QUANTILES` × features, in the features' original units."""
    percentiles: Floats
    """Percentiles × features of all sampled windows."""


def fit_novelty_map(
    windows: Floats, training: TrainingMode, seed: int, quantile: float = NOVELTY_QUANTILE
) -> tuple[Floats, Indices, float]:
    """Return a map of `windows`, the hits of its cells, and the distance beyond which is novel."""
    # With far fewer cells than windows, new windows lie about as near to the map as these do.
    size = int(np.clip(np.sqrt(len(windows)) * 2, 1, len(windows)))
    grid = train_map(windows, size=size, training=training, seed=seed)
    cells, errors = find_nearest(windows, grid.reshape(-1, grid.shape[-1]))
    hits = np.bincount(cells, minlength=grid[..., 0].size).reshape(grid.shape[:2])
    return grid, hits, float(NOVELTY_MARGIN * np.quantile(errors, quantile) + RESOLUTION)


@dataclass(frozen=True)
class ActivityModel:
    """Activities, with the configuration and scaling of the windows that they were found in."""

    config: WindowingConfig
    scaling: WindowScaling | FeatureEmbedding
    thresholds: LabellingThresholds
    centres: Floats
    """Activities × scaled features. Row 0 is A1, the most frequent."""
    profiles: Floats
    """Each activity's mean window, in the features' original units."""
    grid: Floats
    """A map of all animals' windows, rows × columns × features."""
    hits: Indices
    """The number of sampled windows that each cell of `grid` won."""
    states: TrackStates | None = None

    @property
    def codes(self) -> list[str]:
        """The activity codes, the background first."""
        return [f"A{number}" for number in range(len(self.centres) + 1)]

    def resolve_names(self, names: Mapping[str, str]) -> dict[str, str]:
        """Return the name of every code, given the study's `names` for some of them."""
        if unknown := [code for code in names if code not in self.codes]:
            raise EthomineError(
                f"`names` has {format_name_list(unknown)}, but the activities found are "
                f"{format_name_list(self.codes, 50)}. Activities are renumbered when the data or "
                "settings change: check all the names, or fix the activities with `saved_model`.",
                ErrorCode.UNKNOWN_NAME,
                key="names",
            )
        return {code: names.get(code, code) for code in self.codes}

    def save(self, path: str | Path) -> None:
        """Write the model as a NumPy archive."""
        metadata = ActivityModelMetadata(
            version=MODEL_VERSION if self.states else 1,
            config=self.config,
            feature_names=self.scaling.names,
            thresholds=self.thresholds,
        )
        arrays = {"centre": np.array(self.scaling.centre), "scale": np.array(self.scaling.scale)}
        if states := self.states:
            metadata = replace(metadata, embedding=self.scaling, hierarchy=states.hierarchy)
            hmm = states.hmm
            arrays = {"weights": hmm.weights, "transitions": hmm.transitions}
            arrays |= {"variances": hmm.variances, "quantiles": states.quantiles}
            arrays["percentiles"] = states.percentiles
        values = self.centres, self.profiles, self.grid, self.hits
        save_model(
            path, "discover", metadata, arrays | dict(zip(_ARRAY_NAMES, values, strict=True))
        )

    @classmethod
    def load(cls, paths: str | Path | list[Path]) -> ActivityModel:
        """Read a model from one path, or from the files that `saved_model` matched."""
        if isinstance(paths, list) and len(paths) != 1:
            message = f"`saved_model` matches {len(paths)} files; it must name one."
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key="saved_model")
        path = paths[0] if isinstance(paths, list) else paths
        metadata, arrays = load_model(path, "discover", ActivityModelMetadata)
        if metadata.version > MODEL_VERSION:
            message = "the model was saved by a later release. Upgrade ethomine."
            raise EthomineError(message, ErrorCode.INCOMPATIBLE_MODEL, file=path)
        centres, profiles, grid, hits = (arrays[name] for name in _ARRAY_NAMES)
        scaling: WindowScaling | FeatureEmbedding
        if metadata.embedding and metadata.hierarchy:
            hmm = GaussianHmm(
                arrays["weights"], arrays["transitions"], centres, arrays["variances"]
            )
            states = TrackStates(
                hmm, metadata.hierarchy, arrays["quantiles"], arrays["percentiles"]
            )
            scaling = metadata.embedding
        else:
            centre, scale, states = arrays["centre"].tolist(), arrays["scale"].tolist(), None
            scaling = WindowScaling(names=metadata.feature_names, centre=centre, scale=scale)
        return cls(
            metadata.config, scaling, metadata.thresholds, centres, profiles, grid, hits, states
        )
