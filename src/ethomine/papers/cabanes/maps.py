"""Figures 1 to 3 and Table 1: the stages of DS2L-SOM, its densities and their dissimilarity.

The paper's own point clouds are not available. These are drawn from known mixtures.
"""

import numpy as np
import pandas as pd

from ethomine.analyses.discover.som.enriched_map import EnrichedMap, enrich_map
from ethomine.analyses.discover.som.mixtures import GaussianMixtures, fit_mixtures
from ethomine.analyses.discover.som.training import train_map
from ethomine.analyses.discover.som.watershed import (
    cluster_by_links,
    cluster_by_threshold,
    label_basins,
)
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices
from ethomine.core.seeds import create_rng
from ethomine.papers.cabanes.dissimilarity import draw_sample_families, score_measures
from ethomine.papers.provenance import REAL, SIMULATED
from ethomine.papers.tables import PaperSchema, PaperTables, concat_tables
from ethomine.storage.tables import BOOLEAN, FLOAT, INTEGER, TEXT

POINT_COUNT = 1500
GRID_SIZE = 50
_XY = {"x": FLOAT, "y": FLOAT}
SCHEMAS = {
    "figure_points": PaperSchema(figure=INTEGER, **_XY, planted=INTEGER, cluster=INTEGER),
    "figure_1_prototypes": PaperSchema(
        **_XY, density=FLOAT, connected=INTEGER, mode=BOOLEAN, basin=INTEGER, merged=INTEGER
    ),
    "figure_1_links": PaperSchema(**_XY, x2=FLOAT, y2=FLOAT),
    "densities": PaperSchema(figure=INTEGER, **_XY, estimated=FLOAT, true=FLOAT),
    "table_1": PaperSchema(measure=TEXT, dunn=FLOAT),
}

type KernelShape = tuple[Floats, float]
"""The centres of equal Gaussian kernels, and their standard deviation."""


def _build_blob(x: float, y: float, width: float) -> KernelShape:
    return np.array([[x, y]]), width


def _build_arc(radius: float, turns: float, width: float) -> KernelShape:
    angles = np.linspace(0, 2 * np.pi * turns, 200, endpoint=False)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)]), width


FIGURES = {
    1: (
        "an arc and two touching clusters",
        [_build_arc(7, 0.5, 0.3), _build_blob(-1.4, 0, 0.7), _build_blob(1.4, 0, 0.7)],
    ),
    2: (
        "three Gaussian clusters",
        [_build_blob(-2, -1, 0.6), _build_blob(2, -1, 0.8), _build_blob(0, 2, 1.0)],
    ),
    3: ("two rings", [_build_arc(2, 1, 0.3), _build_arc(4, 1, 0.3)]),
}


def rebuild_map_tables(seed: int) -> PaperTables:
    """Return the tables of `SCHEMAS`."""
    figures = [tabulate_figure(number, seed) for number in FIGURES]
    return concat_tables([*figures, tabulate_dunn_indices(seed)], SCHEMAS)


def tabulate_figure(figure: int, seed: int) -> PaperTables:
    """Sample a figure's shapes, and tabulate the stages of their clustering or their density."""
    name, shapes = FIGURES[figure]
    mixture, shape_index = _build_mixture(shapes)
    rng = create_rng(seed, "figure", figure)
    kernels = rng.choice(len(shape_index), POINT_COUNT, p=mixture.weights)
    points = rng.normal(mixture.centres[kernels], mixture.widths[kernels, None])
    som = enrich_map(points, train_map(points))
    tables = (
        _tabulate_stages(som)
        if figure == 1
        else {"densities": _tabulate_densities(som, mixture, points)}
    )
    tables["figure_points"] = _to_xy_frame(points).assign(
        planted=shape_index[kernels], cluster=cluster_by_threshold(som)[som.winners]
    )
    constants = {"figure": figure, "data": name, "standing": SIMULATED}
    return {table: rows.assign(**constants) for table, rows in tables.items()}


def tabulate_dunn_indices(seed: int) -> PaperTables:
    """Return the Dunn index of each measure on non-convex, noisy and real data."""
    rows = [
        ("handwritten digits", REAL, *score) if family == "real" else (family, SIMULATED, *score)
        for family, samples in draw_sample_families(create_rng(seed, "dunn")).items()
        for score in score_measures(samples).items()
    ]
    return {"table_1": pd.DataFrame(rows, columns=SCHEMAS["table_1"].names)}


def _build_mixture(shapes: list[KernelShape]) -> tuple[GaussianMixtures, Indices]:
    """Return one mixture in which `shapes` have equal weight, and each kernel's shape index."""
    centres, widths = zip(*shapes, strict=True)
    sizes = np.array(list(map(len, centres)))
    shape_index = np.repeat(np.arange(len(shapes)), sizes)
    weights = 1 / (len(shapes) * sizes[shape_index])
    zeros = np.zeros_like(shape_index)
    return GaussianMixtures(
        zeros, np.vstack(centres), np.array(widths)[shape_index], weights, zeros
    ), shape_index


def _to_xy_frame(points: Floats) -> pd.DataFrame:
    return pd.DataFrame(points, columns=["x", "y"])


def _tabulate_stages(som: EnrichedMap) -> dict[str, pd.DataFrame]:
    prototypes = _to_xy_frame(som.prototypes).assign(
        density=som.density,
        connected=cluster_by_links(som),
        basin=label_basins(som.density, som.links),
        merged=cluster_by_threshold(som),
    )
    prototypes["mode"] = prototypes.index.isin(prototypes.groupby("basin")["density"].idxmax())
    endpoints = som.prototypes[som.links].reshape(-1, 4)
    return {
        "figure_1_prototypes": prototypes,
        "figure_1_links": pd.DataFrame(endpoints, columns=["x", "y", "x2", "y2"]),
    }


def _tabulate_densities(som: EnrichedMap, truth: GaussianMixtures, points: Floats) -> pd.DataFrame:
    ticks = np.linspace(points.min(), points.max(), GRID_SIZE)
    grid = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    return _to_xy_frame(grid).assign(
        estimated=np.exp(fit_mixtures(som).compute_log_density(grid)[:, 0]),
        true=np.exp(truth.compute_log_density(grid)[:, 0]),
    )
