"""DS2L-SOM as a scikit-learn clusterer."""

from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from ethomine.analyses.discover.som import watershed
from ethomine.analyses.discover.som.distances import find_nearest
from ethomine.analyses.discover.som.enriched_map import enrich_map
from ethomine.analyses.discover.som.mixtures import compute_dissimilarities, fit_mixtures
from ethomine.analyses.discover.som.training import TrainingMode, train_map
from ethomine.core.ranges import Indices


class DS2LSOM(ClusterMixin, BaseEstimator):
    """Cluster by the density and links of a self-organising map (Cabanes and Bennani 2010).

    It finds clusters of any shape, and their number, in time that grows linearly with the number
    of points once the map has its full size. Distances are Euclidean, so put features on
    comparable scales first.

    Parameters
    ----------
    n_prototypes
        About how many cells the map has. By default 5√N, and at most 1,000.
    rule
        ``"significance"`` keeps two density peaks apart if the dip between them is beyond chance.
        ``"paper"`` is DS2L-SOM as published. ``"links"`` is S2L-SOM, which ignores density.
    evidence
        For ``"significance"``, the standard errors that a dip needs. Less gives more clusters.
    training
        ``"batch"``, or the paper's far slower ``"online"`` rule, by MiniSom.
    random_state
        Seeds online training. Batch training uses no random numbers.

    Attributes
    ----------
    labels_
        The cluster of each point; 0 is the largest.
    n_clusters_
        The number of clusters found.
    grid_
        The trained map, rows × columns × features.
    map_
        The `EnrichedMap`: prototypes with their counts, variability, density and links.
    prototype_labels_
        The cluster of each of its prototypes.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(500, noise=0.05, random_state=0)
    >>> np.bincount(DS2LSOM(random_state=0).fit_predict(X)).tolist()
    [250, 250]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_prototypes": [Interval(Integral, 1, None, closed="left"), None],
        "rule": [StrOptions({"significance", "paper", "links"})],
        "evidence": [Interval(Real, None, None, closed="neither")],
        "training": [StrOptions({"batch", "online"})],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_prototypes: int | None = None,
        *,
        rule: Literal["significance", "paper", "links"] = "significance",
        evidence: float = watershed.DEFAULT_EVIDENCE,
        training: TrainingMode = "batch",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_prototypes = n_prototypes
        self.rule = rule
        self.evidence = evidence
        self.training = training
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train the map on points × features, and cluster it. `y` is ignored."""
        self._validate_params()
        points = validate_data(self, X, dtype=np.float64)
        # Sorting makes the map independent of the order of the points.
        order = np.lexsort(points.T[::-1])
        points = points[order]
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.grid_ = train_map(points, size=self.n_prototypes, training=self.training, seed=seed)
        self.map_ = enrich_map(points, self.grid_)
        if self.rule == "significance":
            clusters = watershed.cluster_by_significance(self.map_, points, self.evidence)
        elif self.rule == "paper":
            clusters = watershed.cluster_by_threshold(self.map_)
        else:
            clusters = watershed.cluster_by_links(self.map_)
        by_size = np.argsort(-np.bincount(clusters, self.map_.counts), kind="stable")
        self.prototype_labels_ = np.argsort(by_size)[clusters]
        self.n_clusters_ = len(by_size)
        self.labels_ = self.prototype_labels_[self.map_.winners][np.argsort(order)]
        return self

    def predict(self, X: ArrayLike) -> Indices:
        """Return the cluster of each point's nearest prototype."""
        check_is_fitted(self)
        points = validate_data(self, X, dtype=np.float64, reset=False)
        return self.prototype_labels_[find_nearest(points, self.map_.prototypes)[0]]

    def dissimilarity(self, other: DS2LSOM) -> float:
        """Measure how far the distributions behind two fitted maps differ; 0 if they are equal.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> a, b, wide = (DS2LSOM().fit(rng.normal(0, sd, (500, 2))) for sd in (1, 1, 3))
        >>> a.dissimilarity(b) < a.dissimilarity(wide) / 10
        True
        """
        check_is_fitted(self)
        check_is_fitted(other)
        if self.n_features_in_ != other.n_features_in_:
            raise ValueError("the two maps were fitted to different numbers of features")
        mixtures = fit_mixtures(self.map_), fit_mixtures(other.map_)
        return float(compute_dissimilarities(*mixtures)[0, 0])
