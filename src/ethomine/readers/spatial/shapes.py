"""Coastlines and zones: GeoJSON, shapefiles and GeoPackages, as geometries in degrees."""

import gzip
import json
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import shapely
from shapely.errors import ShapelyError
from shapely.geometry.base import BaseGeometry

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.readers.extras import import_extra

MAX_GEOJSON_BYTES = 500 * 2**20
"""Parsing GeoJSON takes about eight times its size in memory."""

_JSON_SUFFIXES = (".json", ".geojson")
_GDAL_SUFFIXES = (".shp", ".gpkg")
# A zip archive that is encrypted, or uses an unknown compression, raises RuntimeError.
_READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


class VectorFeature(NamedTuple):
    """A geometry in longitude and latitude, with its attributes, such as a zone's name."""

    geometry: BaseGeometry
    properties: dict[str, Any]


def read_shapes(path: Path | str) -> list[BaseGeometry]:
    """Return the geometries of `read_features`, without their attributes."""
    return [feature.geometry for feature in read_features(path)]


def read_features(path: Path | str, *, planar: bool = False) -> list[VectorFeature]:
    """Read the features of `path`, converted to WGS 84 degrees. If `planar`, any extent is valid.

    It is GeoJSON, plain or inside .gz, .zip or .7z. With the ``gis`` extra it may also be a
    shapefile (plain or zipped), or a GeoPackage, of which every layer is read.
    """
    path, features = Path(path), []
    try:
        for uri in (uris := _list_gdal_uris(path)):
            features += _read_with_gdal(uri, path)
        for document in () if uris else _read_documents(path):
            features += _parse_geojson(document, path)
    except (*_READ_ERRORS, ShapelyError) as error:
        raise _create_read_error(path, error) from error
    if not (features := [feature for feature in features if not feature.geometry.is_empty]):
        raise EthomineError("contains no shapes.", ErrorCode.INSUFFICIENT_DATA, file=path)
    west, south, east, north = shapely.total_bounds([feature.geometry for feature in features])
    if not planar and not (max(-south, north) < 90.01 and max(-west, east) < 360.01):
        message = (
            f"its coordinates reach ({max(-west, east):g}, {max(-south, north):g}), which is not "
            "longitude and latitude. Save it in WGS 84 (EPSG:4326), or with its coordinate system "
            "(for a shapefile, the .prj file)."
        )
        raise EthomineError(message, ErrorCode.INVALID_INPUT, file=path)
    return features


def _create_read_error(path: Path, cause: object) -> EthomineError:
    return EthomineError(f"cannot be read: {cause}", ErrorCode.UNREADABLE_FILE, file=path)


def _has_suffix(name: str, suffixes: tuple[str, ...] = _JSON_SUFFIXES) -> bool:
    return name.lower().endswith(suffixes) and not Path(name).name.startswith("._")


def _list_gdal_uris(path: Path) -> list[str]:
    """Return GDAL's addresses of the shapefiles or the GeoPackage at `path`."""
    if path.suffix.lower() != ".zip":
        return [str(path.resolve())] if path.suffix.lower() in _GDAL_SUFFIXES else []
    with zipfile.ZipFile(path) as archive:
        names = sorted(name for name in archive.namelist() if _has_suffix(name, _GDAL_SUFFIXES))
    return [f"/vsizip/{path.resolve().as_posix()}/{name}" for name in names]


def _check_size(size: int, path: Path) -> None:
    if size > MAX_GEOJSON_BYTES:
        message = f"contains over {MAX_GEOJSON_BYTES >> 20} MB of GeoJSON. "
        message += "Clip it to the study area, or save it as a GeoPackage."
        raise EthomineError(message, ErrorCode.LIMIT_EXCEEDED, file=path)


def _read_documents(path: Path) -> list[bytes]:
    """Return the GeoJSON documents in a file or an archive."""
    if (suffix := path.suffix.lower()) == ".7z":
        return _extract_7z(path)
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if _has_suffix(member.filename)]
            _check_size(sum(member.file_size for member in members), path)
            return list(map(archive.read, members))
    with gzip.open(path) if suffix == ".gz" else path.open("rb") as file:
        content = file.read(MAX_GEOJSON_BYTES + 1)
    _check_size(len(content), path)
    return [content]


def _extract_7z(path: Path) -> list[bytes]:
    import py7zr

    factory = py7zr.io.BytesIOFactory(MAX_GEOJSON_BYTES)
    try:
        # Given an open file, py7zr starts no threads.
        with path.open("rb") as file, py7zr.SevenZipFile(file) as archive:
            _check_size(sum(member.uncompressed for member in archive.list()), path)
            archive.extract(targets=list(filter(_has_suffix, archive.getnames())), factory=factory)
    except (py7zr.exceptions.ArchiveError, py7zr.exceptions.PasswordRequired) as error:
        raise _create_read_error(path, error) from error
    for buffer in factory.products.values():
        buffer.seek(0)
    return [buffer.read() for buffer in factory.products.values()]


def _parse_geojson(content: bytes, path: Path) -> list[VectorFeature]:
    try:
        document = json.loads(content)
        if document["type"] == "FeatureCollection":
            items = [item for item in document["features"] if item["geometry"]]
        else:
            item = document if document["type"] == "Feature" else {"geometry": document}
            items = [item] if item["geometry"] else []
        geometries = [shapely.geometry.shape(item["geometry"]) for item in items]
        properties = [dict(item.get("properties") or {}) for item in items]
        # RFC 7946 allows only WGS 84, but GDAL and QGIS still write the older `crs` member.
        crs = document["crs"]["properties"]["name"] if document.get("crs") else None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, ShapelyError) as e:
        suffixes = format_name_list([*_JSON_SUFFIXES, *_GDAL_SUFFIXES])
        cause = f"it is not valid GeoJSON ({e}). Shapes are read from {suffixes} files."
        raise _create_read_error(path, cause) from e
    geometries = _convert_to_degrees(geometries, crs, path)
    return list(map(VectorFeature, geometries, properties, strict=True))


def _read_with_gdal(uri: str, path: Path) -> list[VectorFeature]:
    """Read every spatial layer. Pyogrio's errors are subclasses of RuntimeError."""
    pyogrio, features = import_extra("pyogrio", "gis", path), []
    for layer in (name for name, geometry_type in pyogrio.list_layers(uri) if geometry_type):
        info, _, wkb, fields = pyogrio.raw.read(uri, layer=layer)
        columns = dict(zip(info["fields"], (field.tolist() for field in fields), strict=True))
        geometries = _convert_to_degrees(shapely.from_wkb(wkb), info["crs"], path)
        features += [
            VectorFeature(geometry, {name: values[row] for name, values in columns.items()})
            for row, geometry in enumerate(geometries)
            if geometry is not None
        ]
    return features


def _convert_to_degrees(geometries: Any, crs: str | None, path: Path) -> Any:
    if crs in (None, "EPSG:4326", "urn:ogc:def:crs:OGC:1.3:CRS84"):
        return geometries
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        transformer = Transformer.from_crs(crs, 4326, always_xy=True)
    except ProjError as error:
        raise _create_read_error(path, f"its coordinate system is unknown: {crs}") from error
    return shapely.transform(geometries, transformer.transform, interleaved=False)
