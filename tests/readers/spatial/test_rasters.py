import sys
from datetime import UTC, datetime

import netCDF4
import numpy as np
import pytest
from pyproj import Transformer

from ethomine.core.errors import EthomineError
from ethomine.readers.spatial.rasters import Raster

LAT = np.arange(-85.0, 90, 10)
JUNE = datetime(2021, 6, 1, tzinfo=UTC).timestamp()
DAY = 86_400


def compute_field(lon, lat):
    """Return a value that is unique to each 10° cell."""
    return (lon % 360) // 10 + (lat + 90) // 10 / 20


def write_netcdf(path, lon, lat=LAT, days=(0,), order=("time", "depth", "lat", "lon")):
    axes = {"time": days, "depth": [50, 0], "lat": lat, "lon": lon}
    with netCDF4.Dataset(path, "w") as file:
        for name, values in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f4", name)[:] = values
        file["time"].units = "days since 2021-06-01"
        mesh = np.meshgrid(*(axes[name] for name in order), indexing="ij")
        coordinates = dict(zip(order, mesh, strict=True))
        sst = file.createVariable("sst", "i2", order, fill_value=-32768)
        sst.scale_factor, sst.add_offset, sst.units = 0.01, 20.0, "degC"
        field = (
            compute_field(coordinates["lon"], coordinates["lat"])
            + 100 * coordinates["time"]
            - coordinates["depth"]
        )
        sst[:] = np.ma.masked_where(coordinates["lat"] > 80, field)
    return path


def write_geotiff(path, bands, crs, west, north, size, **options):
    rasterio = pytest.importorskip("rasterio")
    count, height, width = bands.shape
    transform = rasterio.Affine(size, 0, west, 0, -size, north)
    with rasterio.open(
        path, "w", "GTiff", width, height, count, crs, transform, bands.dtype, **options
    ) as file:
        file.write(bands)
        file.scales = [0.5] * count
    return path


@pytest.fixture
def points():
    rng = np.random.default_rng(1)
    return np.r_[rng.uniform(-180, 360, 300), 179.9, -179.9], rng.uniform(-90, 80, 302)


@pytest.mark.parametrize("west", [-175, 5])
@pytest.mark.parametrize("lat", [LAT, LAT[::-1]])
@pytest.mark.parametrize("spatial_axes", [("lat", "lon"), ("lon", "lat")])
def test_netcdf_gives_the_surface_cell_whatever_its_layout(
    tmp_path, points, west, lat, spatial_axes
):
    lon, order = west + np.arange(36) * 10, ("time", "depth", *spatial_axes)
    raster = Raster(write_netcdf(tmp_path / "a.nc", lon, lat, order=order))
    assert raster.unit == "degC"
    np.testing.assert_allclose(raster.sample(*points), compute_field(*points), atol=0.006)


def test_a_region_across_the_date_line_has_no_values_outside_or_in_masked_cells(tmp_path):
    raster = Raster(write_netcdf(tmp_path / "a.nc", [165, 175, -175]))
    actual = raster.sample([161, -171, -169, 0, 170, np.nan], [1, 1, 1, 1, 85, 1])
    np.testing.assert_allclose(actual, [16.45, 18.45, *[np.nan] * 4], atol=0.006)


def test_the_slice_nearest_in_time_is_read_across_files(tmp_path):
    files = [write_netcdf(tmp_path / f"{d[0]}.nc", [5, 15], days=d) for d in ((2,), (0, 1))]
    seconds = JUNE + DAY * np.array([0.4, 0.6, 2.4, 3.5])
    actual = Raster(files).sample([1] * 4, [-89] * 4, seconds)
    np.testing.assert_allclose(actual, [0, 100, 200, np.nan], atol=0.006)
    with pytest.raises(EthomineError, match="no dates"):
        Raster(files).sample([1], [1])


@pytest.mark.parametrize("west", [-180, 0])
def test_geotiff_in_either_longitude_convention(tmp_path, points, west):
    field = compute_field(*np.meshgrid(west + 5 + np.arange(36) * 10, LAT[::-1]))
    path = write_geotiff(tmp_path / "a.tif", 2 * field[None], "EPSG:4326", west, 90, 10)
    np.testing.assert_allclose(Raster(path).sample(*points), compute_field(*points))


def test_a_projected_geotiff_with_bands_and_no_data(tmp_path):
    bands = np.int16([[[0, 0], [0, 0]], [[2, 4], [6, -9]]])
    path = write_geotiff(tmp_path / "a.tif", bands, "EPSG:32654", 5e5, 42e5, 1000, nodata=-9)
    x, y = 5e5 + np.array([10, 1990, 10, 1990, 2010]), 42e5 - np.array([10, 10, 1990, 1990, 10])
    lon, lat = Transformer.from_crs(32654, 4326, always_xy=True).transform(x, y)
    np.testing.assert_array_equal(Raster(path, "2").sample(lon, lat), [1, 2, 3, np.nan, np.nan])
    with pytest.raises(EthomineError, match=r"contains 1, 2\. Name one with `layer`"):
        Raster(path)


def test_geotiffs_are_dates_by_their_names_or_else_tiles(tmp_path):
    def write_tile(name, value, west):
        return write_geotiff(tmp_path / name, np.full((1, 2, 2), value), "EPSG:4326", west, 2, 1)

    days = Raster(
        [write_tile("sst_2021-06-01.tif", 2.0, 0), write_tile("sst_20210602.tif", 4.0, 0)]
    )
    assert days.sample([1, 1], [1, 1], [JUNE + 80_000, JUNE + 90_000]).tolist() == [1, 2]
    tiles = Raster([write_tile("west.tif", 2.0, 0), write_tile("east.tif", 4.0, 2)])
    assert tiles.sample([1, 3], [1, 1]).tolist() == [1, 2]
    with pytest.raises(EthomineError, match="no date in its name"):
        Raster([write_tile("a.tif", 2.0, 0), write_tile("b.tif", 4.0, 0)])


def test_errors_name_their_cause(tmp_path, monkeypatch):
    path = write_netcdf(tmp_path / "a.nc", [5, 15])
    with pytest.raises(EthomineError, match=r"no variable 'ssst'.*sst"):
        Raster(path, "ssst")
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(EthomineError, match="cannot be read"):
        Raster(path)
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(EthomineError, match=r"\.\[gis\]"):
        Raster(tmp_path / "a.tif")


def test_sea_temperature_is_its_stored_integers_scaled(real_data):
    path = real_data / "sea_temperature" / "reduced.nc"
    with netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)
        lon, lat = (axis.ravel() for axis in np.meshgrid(file["lon"][:], file["lat"][:]))
        stored = file["sst"][0, 0].ravel()
    actual = Raster(path, "sst").sample((lon + 180.9) % 360 - 180, lat - 0.9)
    np.testing.assert_allclose(actual, np.where(stored == -999, np.nan, stored / 100), atol=1e-4)
    assert 25 < np.nanmean(actual[np.abs(lat) < 10]) < 30
