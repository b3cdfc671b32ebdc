"""Mine animal behaviour from GPS, video tracking, RFID and coded observations.

Names load on first use, so that a workflow job imports only what it needs.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_MODULE_BY_NAME = {
    "DS2LSOM": "analyses.discover.estimator",
    "EthomineError": "core.errors",
    "contrast_patterns": "analyses.contrast.api",
    "frequent_patterns": "analyses.contrast.api",
    "frequent_itemsets": "analyses.interactions.mining.itemsets",
    "frequent_subtrees": "analyses.interactions.mining.subtrees",
    "frequent_trees": "analyses.interactions.mining.whole_trees",
    "network_features": "analyses.classify.features.network",
    "open_results": "storage.results",
    "run": "workflow.api",
}

__all__ = ["__version__", *_MODULE_BY_NAME]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_module(f"{__name__}.core.caches").ensure_writable_cache()
    return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
