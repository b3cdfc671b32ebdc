"""The coordinate space of tracks: geographic or planar. Positions are points × 2."""

import numpy as np
import pyarrow as pa
from pydantic import Field

from ethomine.core import geometry
from ethomine.core.geometry import Floats
from ethomine.core.metadata import Metadata
from ethomine.core.units import Quantity
from ethomine.storage.clean_table import CleanTable


class CoordinateSpace(Metadata):
    """Longitude and latitude, with lengths in metres; or x and y, with lengths in `unit`."""

    is_geographic: bool = Field(alias="geographic")
    unit: str | None = Field(default=None, alias="unit")

    @property
    def columns(self) -> list[str]:
        """The columns of a position."""
        return ["lon", "lat"] if self.is_geographic else ["x", "y"]

    def extract_positions(self, rows: pa.Table) -> Floats:
        """Return the position of each of `rows`."""
        return np.stack([rows[name].to_numpy() for name in self.columns], axis=1, dtype=float)

    def convert_quantity(self, quantity: Quantity) -> float:
        """Express a length or speed in the units of this space."""
        return quantity.convert_to_track_units(self.unit, geographic=self.is_geographic)

    def compute_distance(self, start: Floats, end: Floats) -> Floats:
        """Return the distance between each pair of points, over the surface if geographic."""
        if self.is_geographic:
            return geometry.compute_great_circle_distance(*start.T, *end.T)
        return np.hypot(*(end - start).T)

    def to_cartesian(self, points: Floats) -> Floats:
        """Return points × 3 Cartesian coordinates, which have no discontinuity at 180°."""
        if self.is_geographic:
            return geometry.to_unit_vectors(*points.T) * geometry.EARTH_RADIUS
        return np.column_stack([points, np.zeros(len(points))])


def detect_space(table: CleanTable) -> CoordinateSpace | None:
    """Return the coordinate space of `table`, or None unless it holds tracks with positions."""
    is_geographic = "lon" in table and "lat" in table
    if table.metadata.kind != "tracks" or not (is_geographic or ("x" in table and "y" in table)):
        return None
    unit = None if is_geographic else table.metadata.length_unit
    return CoordinateSpace(is_geographic=is_geographic, unit=unit)
