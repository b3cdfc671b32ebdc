"""A fitted classifier with all that is needed to apply it to new data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Self

import pandas as pd

from ethomine.analyses.classify.config import DEEP_EXTRA_MESSAGE, is_deep_extra_installed
from ethomine.analyses.classify.features.windows import FeatureWindows, WindowSpec
from ethomine.analyses.classify.models.classifier import FittedClassifier
from ethomine.analyses.classify.schemas import ClassifierMetadata, SignalSpec
from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.storage.models import load_model, save_model


class SavedClassifier(NamedTuple):
    """The contents of ``model.npz``: see `ClassifierMetadata`."""

    spec: SignalSpec
    window: float
    classifier: FittedClassifier
    scores: dict[str, float]
    share_errors: Mapping[str, tuple[float, float]] = MappingProxyType({})

    @property
    def window_spec(self) -> WindowSpec:
        """The specification of the windows that it classifies."""
        features = self.classifier.features
        scales = sorted({feature.scale for feature in features} - {1})
        return WindowSpec(self.window, scales, any(feature.is_sample for feature in features))

    def label_windows(self, windows: FeatureWindows) -> pd.DataFrame:
        """Return the keys of `windows` with a `behaviour` and its `confidence`, from 0 to 1."""
        labels, confidence = self.classifier.predict(windows)
        behaviours = pd.array(self.classifier.behaviours, "str")
        return windows.keys.assign(behaviour=behaviours[labels], confidence=confidence)

    def save(self, path: Path) -> None:
        """Write it as JSON and plain arrays."""
        metadata = ClassifierMetadata(**self._asdict(), **self.classifier._asdict())
        save_model(path, "classify", metadata, self.classifier.parameters)

    @classmethod
    def load(cls, paths: Sequence[Path]) -> Self:
        """Read the only file in `paths`, as saved by this or any earlier release."""
        if len(paths) != 1:
            message = f"`saved_model` matches {len(paths)} files. Name just one."
            raise EthomineError(message, ErrorCode.INVALID_STUDY, key="saved_model")
        header, parameters = load_model(paths[0], "classify", ClassifierMetadata)
        if header.model == "deepconvlstm" and not is_deep_extra_installed():
            raise EthomineError(DEEP_EXTRA_MESSAGE, ErrorCode.MISSING_DEPENDENCY, file=paths[0])
        classifier = FittedClassifier(header.model, header.features, header.behaviours, parameters)
        return cls(header.spec, header.window, classifier, header.scores, header.share_errors)
