"""Bounds, calendars and extra axes of the CF conventions."""

import netCDF4
import numpy as np
import pandas as pd
import pytest

from ethomine.core.errors import EthomineError
from ethomine.readers.spatial.rasters import Raster


def write_layers(path, name, values, bounds=None, bounds_key="bounds", **attributes):
    """Write the variable `air`, whose value is its index on the axis `name`."""
    axes = {"lat": [49, 50], "lon": [9, 10], name: values}
    with netCDF4.Dataset(path := path / "a.nc", "w") as file:
        for axis, centres in axes.items():
            file.createDimension(axis, len(centres))
            file.createVariable(axis, "f8", axis)[:] = centres
        file[name].setncatts(attributes | ({bounds_key: "edges"} if bounds else {}))
        if bounds:
            file.createDimension("nv", 2)
            file.createVariable("edges", "f8", (name, "nv"))[:] = bounds
        air = file.createVariable("air", "f4", tuple(axes))
        air[:] = np.indices(air.shape)[list(axes).index(name)]
    return path


def sample_dates(path, dates):
    seconds = [pd.Timestamp(date, tz="UTC").timestamp() for date in dates]
    values = Raster(path).sample([10] * len(dates), [50] * len(dates), seconds)
    return dict(zip(dates, np.nan_to_num(values, nan=-1), strict=True))


@pytest.mark.parametrize(
    ("units", "values", "bounds"),
    [
        ("days", [0, 31, 61], [[0, 31], [31, 61], [61, 92]]),
        ("days", [31, 61, 92], [[0, 31], [31, 61], [61, 92]]),
        ("days", [0, 31, 61], [[0, 30], [31, 60], [61, 91]]),
        ("days", [0, 31, 61], None),
        ("months", [0, 1, 2], None),
    ],
)
def test_a_monthly_mean_stands_for_its_whole_month(tmp_path, units, values, bounds):
    path = write_layers(tmp_path, "time", values, bounds, units=f"{units} since 2021-05-01")
    expected = {
        "2021-04-30": -1,
        "2021-06-01": 1,
        "2021-06-30 23:00": 1,
        "2021-07-31": 2,
        "2021-08-01": -1,
    }
    assert sample_dates(path, expected) == expected


def test_running_means_give_the_most_central(tmp_path):
    path = write_layers(tmp_path, "time", [0, 2], [[0, 8], [2, 10]], units="days since 2021-05-01")
    expected = {"2021-05-05": 0, "2021-05-07": 1, "2021-05-10": 1, "2021-05-12": -1}
    assert sample_dates(path, expected) == expected


@pytest.mark.parametrize(
    ("calendar", "june_first"),
    [
        ("noleap", 21 * 365 + 151),
        ("366_day", 21 * 366 + 152),
        ("360_day", 21 * 360 + 150),
        ("julian", 7809),
    ],
)
def test_model_calendars_give_the_same_date(tmp_path, calendar, june_first):
    days = june_first + np.array([-0.5, 0.5, 1.5])
    path = write_layers(tmp_path, "time", days, units="days since 2000-01-01", calendar=calendar)
    expected = {"2021-05-31 08:00": 0, "2021-06-01 08:00": 1, "2021-06-02 20:00": 2}
    assert sample_dates(path, expected) == expected


def test_a_climatology_applies_to_every_year(tmp_path):
    bounds = [[2, 30 * 12 + 11], [11, 31 * 12 + 2]]  # March to November, and December to February.
    path = write_layers(
        tmp_path, "time", [6, 12], bounds, "climatology", units="months since 1960-01-01"
    )
    expected = {"2021-03-01": 0, "2021-11-30": 0, "2021-12-01": 1, "2024-02-29": 1, "2023-01-15": 1}
    assert sample_dates(path, expected) == expected


@pytest.mark.parametrize(
    ("values", "attributes"),
    [
        ([500, 1000, 850], {"units": "hPa"}),
        ([5e4, 1e5, 8e4], {"units": "Pa"}),
        ([500, 1000, 850], {"units": "millibars"}),
        ([0.1, 0.99, 0.5], {"standard_name": "atmosphere_sigma_coordinate"}),
        ([-0.9, -0.1, -0.5], {"standard_name": "ocean_s_coordinate_g2"}),
        ([100, 5, 50], {"units": "dbar", "positive": "down"}),
        ([-100, -5, -50], {"units": "m", "positive": "up"}),
    ],
)
def test_a_vertical_axis_gives_the_surface(tmp_path, values, attributes):
    assert Raster(write_layers(tmp_path, "level", values, **attributes)).sample([10], [50]) == [1]


def test_any_other_axis_needs_a_choice(tmp_path):
    path = write_layers(tmp_path, "member", [0, 5, 7.5])
    with pytest.raises(EthomineError, match=r"0, 5, 7\.5.*air\[member=0\]"):
        Raster(path)
    assert Raster(path, "air[member=7.5]").sample([10], [50]) == [2]
    with pytest.raises(EthomineError, match="Did you mean 'member'"):
        Raster(path, "air[membre=5]")


def test_stated_cell_edges_replace_the_midpoints(tmp_path):
    path = write_layers(tmp_path, "lon", [0, 1, 10], [[359, 0.9], [0.9, 9], [9, 11]])
    actual = Raster(path).sample([-0.9, 0.8, 8, 10, 12], [50] * 5)
    np.testing.assert_array_equal(actual, [0, 0, 1, 2, np.nan])
