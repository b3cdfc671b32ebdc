import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr

from ethomine import EthomineError
from ethomine.analyses.contrast.inference.measures import compare_measures, compute_measures
from ethomine.analyses.contrast.report.cautions import list_cautions
from ethomine.storage import tables

START = pd.Timestamp("2021-06-01", tz="UTC").as_unit("us")
KM = 1 / 111.195


def create_track(animal, sex, km, minutes=None, **columns):
    """Return fixes along the equator, `km` east of 0°."""
    minutes = np.arange(len(km)) if minutes is None else np.array(minutes)
    time = (START + pd.to_timedelta(minutes, "min")).as_unit("us")
    fixes = {"animal": animal, "sex": sex, "time": time, "lon": np.array(km) * KM, "lat": 0.0}
    return pd.DataFrame(fixes | columns)


def create_track_pair(km, minutes=None, **columns):
    return pd.concat([create_track(name, name, km, minutes, **columns) for name in "fm"])


def create_trip_distances(max_km):
    return [0, 0, *range(1, max_km), *range(max_km, 0, -1), 0, 0]


def format_sequences(data):
    """Format each sequence, with | at each break."""
    tokens = " ".join(symbol or "|" for symbol in data.corpus.alphabet[data.corpus.text]).split()
    starts = data.corpus.offsets
    return [" ".join(tokens[a : b - 1]) for a, b in pairwise(starts)]


def count_sequences(data):
    return (
        data.all_sequences.fillna({"reason": "kept", "group": ""})
        .groupby(["group", "reason"])
        .size()
        .to_dict()
    )


SPEED_SYMBOLS = "symbols: {speed: {cuts: [15 km/h], names: [L, H]}}"


def test_symbols_join_the_levels_of_their_variables(discretise_rows):
    keys = """symbols: {speed: {cuts: 15 km/h},
        home: {distance_to: {lon: 0, lat: 0}, cuts: 1.5 km, names: [in, out]}}"""
    data, _ = discretise_rows(create_track_pair([0, 0, 1, 2, 2.1, 4]), keys)
    assert format_sequences(data)[0] == "(L,in) (H,in) (H,in) (L,out) (H,out)"


def test_no_pattern_spans_a_long_gap(discretise_rows):
    hours = np.array([0, 2, 4, 6, 19, 21, 23, 53, 55])
    data, _ = discretise_rows(create_track_pair(hours * 20, hours * 60, trip="1"), SPEED_SYMBOLS)
    assert format_sequences(data)[0] == "H H H | H H | H"
    assert data.metadata.defaults["step"] == "2 h"


def test_quantiles_are_of_all_groups_pooled(discretise_rows):
    rows = pd.concat(
        [create_track("f", "f", np.arange(21) * 0.1), create_track("m", "m", np.arange(21) * 0.9)]
    )
    data, _ = discretise_rows(rows, "symbols: {speed: {quantiles: 2}}")
    assert [set(text.split()) for text in format_sequences(data)] == [{"L"}, {"H"}]


def test_an_animal_that_mostly_rests_still_has_two_levels(discretise_rows):
    data, _ = discretise_rows(create_track_pair([0] * 20 + [1, 2]), "symbols: speed")
    assert format_sequences(data)[0].endswith("L L H H")


def test_trips_included_and_excluded_are_counted_by_group(discretise_rows):
    rows = pd.concat(
        [
            create_track(
                "a",
                "f",
                create_trip_distances(30)
                + create_trip_distances(8)
                + create_trip_distances(30)[:25],
            ),
            create_track("b", "m", create_trip_distances(30) * 2),
            create_track("c", "m", [0, 1, 0, 1]),
            create_track("d", "u", create_trip_distances(30)),
        ]
    )
    data, _ = discretise_rows(
        rows, "trips: {colony: {lon: 0, lat: 0}, radius: 2.5 km, min_duration: 30 min}"
    )
    assert count_sequences(data) == {
        ("", "sex is unknown"): 1,
        ("f", "kept"): 1,
        ("f", "shorter than 30 min"): 1,
        ("f", "unfinished"): 1,
        ("m", "kept"): 2,
        ("m", "never left the colony"): 1,
    }
    assert data.sequences["range"].tolist() == pytest.approx([30_000] * 3, rel=1e-4)
    assert data.sequences["length"].tolist() == pytest.approx([56_000] * 3, rel=1e-4)
    assert any("left out" in caution for caution in list_cautions(data))


@pytest.mark.parametrize(
    "columns", [("nest_lon", "nest_lat"), ("deploy-on-longitude", "deploy-on-latitude"), ()]
)
def test_each_animal_has_its_own_colony(discretise_rows, columns):
    rows = pd.concat(
        create_track(
            name,
            name,
            np.array(create_trip_distances(20) * 3) + home,
            **dict(zip(columns, (home * KM, 0.0), strict=False)),
        )
        for name, home in (("f", 0), ("m", 174))
    )
    data, _ = discretise_rows(rows, "trips: {radius: 2.5 km}")
    assert count_sequences(data) == {("f", "kept"): 3, ("m", "kept"): 3}


def test_the_users_trips_are_used_as_they_are(discretise_rows):
    rows = create_track_pair([5, 5, 6, 5, 7, 5], [0, 0, 1, 1, 2, 2], trip=list("121212"))
    data, _ = discretise_rows(rows, SPEED_SYMBOLS)
    assert format_sequences(data) == ["H H", "L L"] * 2


def test_long_records_are_split_into_local_days(discretise_rows):
    data, _ = discretise_rows(
        create_track_pair(np.arange(72), np.arange(72) * 60), SPEED_SYMBOLS, timezone="Asia/Tokyo"
    )
    starts = data.sequences.query("animal == 'f'").start.dt.tz_convert("Asia/Tokyo")
    assert starts.dt.hour.tolist() == [9, 0, 0, 0]


def test_cropping_gives_equal_lengths(discretise_rows):
    rows = pd.concat(
        [
            create_track("a", "f", range(30)),
            create_track("b", "m", range(90)),
            create_track("c", "m", range(5)),
        ]
    )
    data, _ = discretise_rows(rows, f"crop: 20 min, {SPEED_SYMBOLS}")
    assert data.sequences.steps.tolist() == [20, 20]
    assert count_sequences(data)["m", "shorter than the crop of 20 min"] == 1


def test_a_copied_record_is_not_counted_twice(discretise_rows):
    rows = pd.concat([create_track_pair(range(5)), create_track("copy", "m", range(5))])
    data, _ = discretise_rows(rows, SPEED_SYMBOLS, same_as={"copy": "m"})
    assert data.sequences.animal.tolist() == ["f", "m"]


def test_no_pattern_crosses_a_phase(discretise_rows):
    rows = create_track_pair(range(7), phase=["dark"] * 3 + ["light"] * 4)
    assert format_sequences(discretise_rows(rows, SPEED_SYMBOLS)[0])[0] == "H H H | H H H"


def test_columns_categories_and_the_worm_variables(discretise_rows):
    rows = create_track_pair([3, 2, 1, 2, 3], odour=[1, 2, 3, 2, 1.5], wet=list("nyynn")).rename(
        columns={"lon": "x", "lat": "y"}
    )
    keys = """symbols: {wet: {}, odour: {cuts: 1.8}, way: {toward: {x: 0, y: 0}, names: [B, F]},
        state: {pirouette: {}, names: [N, P]}, smell: {change_of: odour, names: [D, U]}}"""
    assert (
        format_sequences(discretise_rows(rows, keys)[0])[0]
        == "(n,L,B,N,U) (y,H,B,N,U) (y,H,F,P,D) (n,H,F,N,D)"
    )


def test_a_raster_in_time_a_coast_and_a_zone(discretise_rows, tmp_path):
    days = pd.to_datetime(["2021-06-01", "2021-06-02"])
    kelvin = np.broadcast_to(np.array([280.0, 300])[:, None, None], (2, 3, 3))
    grid = {"time": days, "lat": [-1.0, 0, 1], "lon": [-1.0, 0, 1]}
    xr.Dataset({"sst": (tuple(grid), kelvin, {"units": "K"})}, grid).to_netcdf(tmp_path / "sst.nc")
    ring = [[-1, -1], [15 * KM, -1], [15 * KM, 1], [-1, 1], [-1, -1]]
    area = {
        "type": "Feature",
        "properties": {"NAME": "bay"},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }
    (tmp_path / "bay.geojson").write_text(json.dumps(area))
    keys = """symbols: {sst: {raster: sst.nc, cuts: 15 degC}, zone: {zone: bay.geojson},
        edge: {distance_to: bay.geojson, cuts: 10 km}}"""
    data, _ = discretise_rows(create_track_pair([0, 10, 20, 30], [0, 480, 960, 1440]), keys)
    assert format_sequences(data)[0] == "(L,bay,H) (L,bay,L) (H,outside,L) (H,outside,H)"


def test_zones_are_drawn_in_the_pixels_of_each_video(discretise_rows, tmp_path):
    zones = [
        {"properties": {"name": "nest", "session": session}, "geometry": box.__geo_interface__}
        for session, box in (("f", shapely.box(0, 0, 250, 500)), ("m", shapely.box(0, 0, 700, 900)))
    ]
    (tmp_path / "z.json").write_text(json.dumps({"type": "FeatureCollection", "features": zones}))
    path = pd.DataFrame({"time": np.arange(4.0), "x": [10.0, 20, 30, 40], "y": 10.0})
    rows = pd.concat(path.assign(session=name, animal=name, sex=name) for name in "fm")
    scales = [
        {"session": name, "animal": name, "pixel_length": length}
        for name, length in (("f", 0.1), ("m", 0.05))
    ]
    data, _ = discretise_rows(rows, "symbols: {area: {zone: z.json}}", pixel_scales=scales)
    assert format_sequences(data) == ["nest nest outside outside", "nest nest nest outside"]


def test_samples_without_a_position_are_not_steps(discretise_rows):
    fixes = create_track_pair([0, 1, 3, 4, 8])
    samples = fixes.assign(
        time=fixes["time"] + fixes["time"].diff().iloc[1] / 3, lon=None, lat=None
    )
    expected = format_sequences(discretise_rows(fixes)[0])
    mixed = pd.concat([fixes, samples.astype({"lon": float, "lat": float})])
    assert format_sequences(discretise_rows(mixed)[0]) == expected


def create_bouts(animal, sex, *spans, **columns):
    rows = pd.DataFrame(spans, columns=["time", "end", "behaviour"]).astype(
        {"time": float, "end": float}
    )
    return rows.assign(animal=animal, sex=sex, **columns)


def test_labelled_bouts_by_bout_and_by_step(discretise_rows):
    spans = (0, 20, "rest"), (20, 30, "run"), (50, 60, "eat")
    rows = pd.concat([create_bouts(name, name, *spans) for name in "fm"])
    metadata = {"kind": "events", "behaviours": ["eat", "rest", "run"]}
    assert format_sequences(discretise_rows(rows, **metadata)[0])[0] == "rest run | eat"
    assert (
        format_sequences(discretise_rows(rows, "step: 10 s", **metadata)[0])[0]
        == "rest rest run | eat"
    )
    assert format_sequences(discretise_rows(rows, kind="events")[0])[0] == "rest run eat"
    coded = discretise_rows(rows, "step: 10 s", kind="events")[0]
    assert format_sequences(coded)[0] == "rest rest run nothing nothing eat"
    periods = [{"start": 0, "end": 80}]
    watched = discretise_rows(rows, "step: 10 s", kind="events", observation_periods=periods)[0]
    assert format_sequences(watched)[0] == "rest rest run nothing nothing eat nothing nothing"


@pytest.mark.parametrize("pause_days", [0.5, 91])
def test_a_long_pause_is_not_filled_with_steps(discretise_rows, pause_days):
    later = pause_days * 86_400
    spans = (0, 60, "rest"), (120, 180, "run"), (later, later + 60, "eat")
    rows = pd.concat([create_bouts(name, name, *spans) for name in "fm"])
    data, _ = discretise_rows(rows, "step: 1 min, stretch: 400 d", kind="events")
    assert format_sequences(data)[0] == "rest nothing run | eat"


@pytest.mark.parametrize("keys", ["", "step: 5 s"])
def test_unknown_observed_time_gives_no_rate(discretise_rows, keys):
    spans = (0, 10, "rest"), (20, 30, "run"), (50, 60, "run"), (70, 80, "run")
    rows = pd.concat([create_bouts(name, name, *spans) for name in "fm"])
    values = measure_first_animal(*discretise_rows(rows, keys, kind="events"))
    assert not values.index.str.contains("rate|share of time").any()
    assert values["length of bouts “run”"] == 10


def test_a_day_without_events_counts_as_observed(discretise_rows):
    spans = [(day * 86_400 + 60, day * 86_400 + 70, "call") for day in (0, 3)]
    rows = pd.concat([create_bouts(name, name, *spans) for name in "fm"])
    periods = [{"start": day * 86_400, "end": day * 86_400 + 3600} for day in range(4)]
    data, config = discretise_rows(rows, kind="events", observation_periods=periods)
    assert len(data.sequences) == 4
    assert measure_first_animal(data, config)["rate of bouts “call”"] == pytest.approx(0.5)


@pytest.mark.parametrize(("slow_hours", "outage_hours"), [(13, 30), (24, 20)])
def test_an_outage_is_judged_by_the_collars_own_schedule(discretise_rows, slow_hours, outage_hours):
    fast = np.arange(0, 400, 2)
    fast = fast[(fast <= 90) | (fast >= 90 + outage_hours)]
    slow = np.arange(0, 400, slow_hours)
    rows = pd.concat(
        [create_track("a", "f", fast, fast * 60), create_track("b", "m", slow, slow * 60)]
    )
    data, _ = discretise_rows(rows, f"stretch: 30 d, {SPEED_SYMBOLS}")
    assert [text.count("|") for text in format_sequences(data)] == [1, 0]


def test_an_id_with_another_sex_in_another_session_is_another_animal(discretise_rows):
    rows = pd.concat(
        create_track("1", sex, range(5), session=f"s{i}") for i, sex in enumerate("fmfm")
    )
    assert discretise_rows(rows, SPEED_SYMBOLS)[0].sequences.replicate.nunique() == 4


def test_symbol_sequences_pass_through(discretise_rows):
    rows = pd.DataFrame({"animal": list("abc"), "sequence": list("123"), "sex": list("fum")})
    data, _ = discretise_rows(rows.assign(symbols=["x  y", "x", " y z x"]), kind="sequences")
    assert format_sequences(data) == ["x y", "y z x"]


def test_groups_separated_in_date_or_place_are_flagged(discretise_rows):
    rows = pd.concat(
        create_track(
            f"{sex}{i}", sex, np.arange(9) + offset_km, np.arange(9) + 1440 * (i + offset_days)
        )
        for sex, offset_km, offset_days in (("f", 0, 0), ("m", 200, 20))
        for i in range(4)
    )
    cautions = " ".join(
        list_cautions(discretise_rows(rows, SPEED_SYMBOLS, has_animal_ids=False)[0])
    )
    assert all(
        tokens in cautions
        for tokens in ("overlap in date", "overlap in place", "taken as independent")
    )


def test_plain_measures_and_time_together(discretise_rows):
    rng, frames = np.random.default_rng(0), []
    herd = rng.choice(["A", "B"], 200)
    for i in range(12):
        places = herd if i < 6 else rng.choice(["A", "B"], 200, p=[0.8, 0.2])
        spans = [(t * 60, t * 60 + 60, place) for t, place in enumerate(places)]
        frames.append(create_bouts(f"{i:02}", "f" if i < 6 else "m", *spans, place=places))
    data, config = discretise_rows(
        pd.concat(frames), "symbols: place", kind="events", behaviours=["A", "B"]
    )
    measures = compute_measures(data, config)
    first = measures[measures.animal == "00"].set_index("measure").value
    changes = np.flatnonzero(herd[1:] != herd[:-1]) + 1
    assert first["share of time “A”"] == pytest.approx(100 * (herd == "A").mean())
    assert first["rate of bouts “A”"] == pytest.approx((herd[changes] == "A").sum() / 200 * 60)
    assert first["time together"] == pytest.approx(
        100 * np.mean([f.place == herd for f in frames[1:]]), abs=0.1
    )
    assert first["time together beyond chance"] == pytest.approx(50 * 5 / 11, abs=3)
    tests = compare_measures(measures, data, config, 1).set_index("measure")
    assert tests.loc["share of time “A”", ["group", "significant"]].tolist() == ["m", True]
    assert tests.loc["time together beyond chance", ["group", "significant"]].tolist() == [
        "f",
        True,
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("step: 10 s", "finer than the data.*1 min apart"),
        ("compare: sx", "'sx'.*Did you mean 'sex'"),
        ("compare: lat", "only the one group"),
        ("groups: [f, male]", "'male', which is no value"),
        ("symbols: depth", "`symbols.depth` names the column"),
        ("symbols: {speed: {cuts: 15}}", "needs a unit"),
        ("symbols: {speed: {cuts: 3 km}}", "must be a speed"),
        ("symbols: {sex: {quantiles: 2}}", "holds categories"),
        ("trips: {radius: 3 km, colony: {lon: 50, lat: 0}}", "position of `trips.colony`"),
        ("trips: {radius: 2 km, min_duration: 9 h}", r"1 of f \(shorter than 9 h\)"),
    ],
)
def test_invalid_keys_are_reported_with_their_cause(discretise_rows, keys, message):
    with pytest.raises(EthomineError, match=message):
        discretise_rows(create_track_pair(create_trip_distances(9)), keys)


def test_a_tiny_step_over_a_year_is_refused_at_once(discretise_rows):
    rows = pd.concat([create_bouts(name, name, (0, 365 * 86400, "rest")) for name in "fm"])
    with pytest.raises(EthomineError, match="longer `step`"):
        discretise_rows(rows, "step: 1 ms", kind="events")


def test_measures_do_not_depend_on_how_the_table_is_batched(discretise_rows, monkeypatch):
    rng = np.random.default_rng(1)
    rows = pd.concat(
        create_track(str(i), "fm"[i % 2], rng.normal(0, 0.3, 99).cumsum()) for i in range(4)
    )
    keys = f"proximity: 1 km, {SPEED_SYMBOLS}"
    unbatched = compute_measures(*discretise_rows(rows, keys))
    monkeypatch.setattr(tables, "ROW_GROUP_SIZE", 7)
    pd.testing.assert_frame_equal(compute_measures(*discretise_rows(rows, keys)), unbatched)
    km = rows.lon.to_numpy().reshape(4, -1)[:, :-1] / KM
    expected = 100 * (np.abs(km[1:] - km[0]) <= 1).mean()
    assert unbatched.query(
        "animal == '0' and measure == 'time together'"
    ).value.item() == pytest.approx(expected, abs=0.1)


def measure_first_animal(data, config):
    measures = compute_measures(data, config)
    return measures[measures.animal == measures.animal.min()].set_index("measure").value


def test_rates_of_coded_events_are_per_observed_hour(discretise_rows):
    spans = [(t, t + 5, "groom") for t in range(100, 1100, 100)] + [(1200, 1200, "call")]
    rows = pd.concat(create_bouts(name, name, *spans, session="s") for name in "fm")
    metadata = {
        "observation_periods": [{"session": "s", "start": 0, "end": 3600}],
        "out_of_sight": [{"session": "s", "animal": "f", "start": 1800, "end": 3600}],
    }
    assert measure_first_animal(
        *discretise_rows(rows, kind="events", **metadata)
    ).to_dict() == pytest.approx(
        {
            "rate of bouts “call”": 2,
            "share of time “groom”": 100 * 50 / 1800,
            "length of bouts “groom”": 5,
            "rate of bouts “groom”": 20,
        }
    )


def test_events_that_a_step_misses_are_reported(discretise_rows):
    rows = pd.concat(create_bouts(name, name, (0, 60, "rest"), (15, 15, "call")) for name in "fm")
    assert (
        "bouts of call give no symbol"
        in list_cautions(discretise_rows(rows, "step: 10 s", kind="events")[0])[0]
    )


def test_a_gap_does_not_make_two_bouts_of_one(discretise_rows):
    minutes = np.setdiff1d(range(61), [*range(20, 25), *range(40, 45)])
    values = measure_first_animal(
        *discretise_rows(create_track_pair(np.maximum(minutes - 10, 0), minutes), SPEED_SYMBOLS)
    )
    assert values["rate of bouts “fast”"] == pytest.approx(60 / 48)


def test_parts_of_trips_are_not_measured_as_trips(discretise_rows):
    km = create_trip_distances(30)
    rows = create_track_pair(km, phase=["day"] * 40 + ["night"] * (len(km) - 40))
    values = measure_first_animal(*discretise_rows(rows, "compare: phase, trips: {radius: 2 km}"))
    assert len(values)
    assert not values.index.str.contains("trip|range").any()


def test_the_default_step_suits_the_slower_loggers_and_both_groups(discretise_rows):
    def create_sampled_track(animal, sex, interval):
        return create_track(animal, sex, np.arange(0, 200, interval), np.arange(0, 200, interval))

    tracks = [
        create_sampled_track(f"{sex}{i}", sex, 10 if i else 1) for sex in "fm" for i in range(4)
    ]
    assert discretise_rows(pd.concat(tracks), SPEED_SYMBOLS)[0].metadata.step == 600
    mixed_rates = pd.concat([create_sampled_track("f", "f", 4), create_sampled_track("m", "m", 5)])
    assert discretise_rows(mixed_rates, SPEED_SYMBOLS)[0].metadata.step == 1200
    assert (
        "use 20 min"
        in list_cautions(discretise_rows(mixed_rates, f"step: 5 min, {SPEED_SYMBOLS}")[0])[0]
    )
