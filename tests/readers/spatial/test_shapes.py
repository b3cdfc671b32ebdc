import gzip
import json
import sys
import zipfile
from contextlib import suppress

import numpy as np
import py7zr
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer

from ethomine.core.errors import EthomineError
from ethomine.readers.spatial import shapes
from ethomine.readers.spatial.shapes import read_features, read_shapes

BAY = shapely.box(139.1, 38.4, 139.3, 38.5)
PROJECTED_BAY = shapely.transform(
    BAY, Transformer.from_crs(4326, 32654, always_xy=True).transform, interleaved=False
)


def build_geojson(geometry=BAY, **members):
    features = [
        {"type": "Feature", "geometry": geometry.__geo_interface__, "properties": {"name": "bay"}},
        {"type": "Feature", "geometry": None, "properties": None},
    ]
    return json.dumps({"type": "FeatureCollection", "features": features} | members).encode()


def write_packed(path, content):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("zones/bay.geojson", content)
            archive.writestr("__MACOSX/zones/._bay.geojson", b"\0\5")
    elif path.suffix == ".7z":
        with py7zr.SevenZipFile(path, "w") as archive:
            archive.writestr(content, "bay.json")
    else:
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def write_layer(path, geometry, crs, **options):
    raw = pytest.importorskip("pyogrio.raw")
    fields = [np.array(["bay"], object)], ["name"]
    wkb = shapely.to_wkb([geometry])
    raw.write(path, wkb, *fields, geometry_type="Polygon", crs=crs, **options)
    return path


def assert_is_the_bay(path):
    (feature,) = read_features(path)
    assert feature.properties == {"name": "bay"}
    assert shapely.hausdorff_distance(feature.geometry, BAY) < 1e-7


@pytest.mark.parametrize("name", ["a.geojson", "a.json.gz", "a.zip", "a.7z"])
def test_geojson_is_read_plain_or_packed_up_to_the_limit(tmp_path, name, monkeypatch):
    assert_is_the_bay(write_packed(tmp_path / name, build_geojson()))
    monkeypatch.setattr(shapes, "MAX_GEOJSON_BYTES", 100)
    with pytest.raises(EthomineError, match="Clip it to the study area"):
        read_shapes(tmp_path / name)


def test_geojson_may_be_a_bare_geometry_or_have_a_byte_order_mark(tmp_path):
    text = json.dumps(BAY.__geo_interface__).encode("utf-8-sig")
    assert read_shapes(write_packed(tmp_path / "a.json", text)) == [BAY]


def test_projected_geojson_is_converted_if_it_has_a_crs(tmp_path):
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32654"}}
    assert_is_the_bay(write_packed(tmp_path / "a.json", build_geojson(PROJECTED_BAY, crs=crs)))
    with pytest.raises(EthomineError, match="not longitude and latitude"):
        read_shapes(write_packed(tmp_path / "a.json", build_geojson(PROJECTED_BAY)))


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg"])
@pytest.mark.parametrize(("geometry", "crs"), [(BAY, "EPSG:4326"), (PROJECTED_BAY, "EPSG:32654")])
def test_shapefiles_and_geopackages(tmp_path, name, geometry, crs):
    assert_is_the_bay(write_layer(tmp_path / name, geometry, crs))


@pytest.mark.parametrize("directory", ["", "zones/"])
def test_a_zipped_shapefile(tmp_path, directory):
    write_layer(tmp_path / "a.shp", PROJECTED_BAY, "EPSG:32654")
    with zipfile.ZipFile(tmp_path / "zones.zip", "w") as archive:
        for part in tmp_path.glob("a.*"):
            archive.write(part, directory + part.name)
    assert_is_the_bay(tmp_path / "zones.zip")


def test_every_layer_of_a_geopackage_is_read(tmp_path):
    for layer in ("north", "south"):
        write_layer(tmp_path / "a.gpkg", BAY, "EPSG:4326", layer=layer)
    assert len(read_shapes(tmp_path / "a.gpkg")) == 2


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    with pytest.raises(EthomineError, match=r"\.\[gis\]"):
        read_shapes(tmp_path / "a.shp")


@given(st.sampled_from([".json", ".gz", ".zip", ".7z"]), st.integers(0, 400), st.binary(max_size=6))
def test_a_damaged_file_gives_shapes_or_a_clear_error(tmp_path, suffix, index, noise):
    content = write_packed(tmp_path / f"a{suffix}", build_geojson()).read_bytes()
    index %= len(content)
    (tmp_path / f"a{suffix}").write_bytes(content[:index] + noise + content[index + 3 :])
    with suppress(EthomineError):
        assert read_shapes(tmp_path / f"a{suffix}")


def test_awashima_is_only_among_the_minor_islands(real_data):
    colony = shapely.Point(139.24, 38.47)
    main, minor = (
        shapely.distance(read_shapes(file), colony).min()
        for file in sorted((real_data / "coastline").iterdir())
    )
    assert minor < 0.02 < 0.15 < main
