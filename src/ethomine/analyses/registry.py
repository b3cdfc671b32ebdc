"""The only list of analyses.

Each has a package here, a rule file ``rules/METHOD.smk``, and its scripts in ``scripts/METHOD``.
"""

from ethomine.analyses.classify.config import Classify
from ethomine.analyses.contrast.config import Contrast
from ethomine.analyses.discover.config import Discover
from ethomine.analyses.interactions.config import Interactions
from ethomine.analyses.social.config import SocialConfig
from ethomine.config.analysis import AnalysisConfig

ANALYSES: dict[str, type[AnalysisConfig]] = {
    "contrast": Contrast,
    "classify": Classify,
    "discover": Discover,
    "interactions": Interactions,
    "social": SocialConfig,
}
"""The model of each analysis's study keys, by `method`."""
