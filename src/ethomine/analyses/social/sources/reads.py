"""Detections: shared places and passages in a layout, or flocks and arrivals at feeders."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ethomine.analyses.social.associations import GroupAssociations, StayAssociations
from ethomine.analyses.social.following import (
    EventPairing,
    build_events,
    build_windows,
    pair_followers,
)
from ethomine.analyses.social.sources.recording import (
    SocialGroup,
    SocialRecording,
    encode_places,
    restrict_to_observed,
)
from ethomine.cooccurrence.timeline import Timeline, build_timeline
from ethomine.core.geometry import Floats
from ethomine.core.units import format_duration
from ethomine.intervals.algebra import merge_sorted_intervals
from ethomine.localization.stays import iter_stays
from ethomine.localization.visits import merge_reads_into_visits

LAYOUT_LAG, FEEDER_LAG, DISPLACEMENT_LAG = 5.0, 10.0, 2.0
SAME_VISIT_SECONDS = 10.0
MIN_FLOCK_GAP, MAX_FLOCK_GAP, MAX_FLOCK_SECONDS = 10.0, 600.0, 900.0
MAX_FITTED_GAP, MAX_FITTED_GAP_COUNT, MIXTURE_ITERATIONS = 4 * 3600.0, 100_000, 100
MAX_TUNNEL_SECONDS = 10.0
"""A place between two readers is a tunnel if its median stay is shorter than this."""


def _resolve_lags(recording: SocialRecording, default_lag: float) -> list[float]:
    lags = []
    for key, default in (("lag", default_lag), ("displacement_lag", DISPLACEMENT_LAG)):
        if (duration := getattr(recording.config, key)) is None:
            recording.defaults[key] = format_duration(default)
        lags.append(duration.value if duration else default)
    return lags


def iter_layout_groups(recording: SocialRecording) -> Iterator[SocialGroup]:
    """Yield each group with its stays, its passages between places, and retreats from tunnels."""
    lag, displacement_lag = _resolve_lags(recording, LAYOUT_LAG)
    sides = pd.Series([side for pair in recording.table.metadata.layout.values() for side in pair])
    reader_counts = sides.value_counts().sort_index()
    places = reader_counts.index
    recording.definitions |= {
        "association": "being in the same place of the layout",
        "following": f"passing between the same two places within {format_duration(lag)} after "
        "another animal",
        "displacement": f"passing through a tunnel within {format_duration(displacement_lag)} "
        "after another animal backed out of its far end",
    }
    frames = (
        stays[["start", "end"]].assign(
            session=reads["session"].iloc[0],
            animal=reads["animal"].iloc[0],
            place=places.get_indexer(stays["place"]),
        )
        for reads, stays in iter_stays(recording.table)
    )
    for group, rows in recording.iter_groups(frames, has_own_extents=False):
        animal, place, start, end = (
            rows[n].to_numpy() for n in ("animal", "place", "start", "end")
        )
        stays = restrict_to_observed(build_timeline(animal, place, start, end), group)
        group.associations = StayAssociations(
            len(group.animals), group.observed, stays, group.phase_edges
        )
        median_stay = pd.Series(end - start).groupby(place).median().reindex(range(len(places)))
        is_tunnel = (reader_counts.to_numpy() == 2) & (median_stay.to_numpy() < MAX_TUNNEL_SECONDS)
        is_tunnel |= places.str.contains("tunnel|tube|corridor", case=False)
        group.is_cage = ~is_tunnel
        is_continued = np.append(False, (np.diff(animal) == 0) & (start[1:] - end[:-1] < 1e-3))
        origin = np.where(is_continued, np.roll(place, 1), -1)
        earlier_origin = np.where(is_continued, np.roll(origin, 1), -1)
        passage = origin * len(places) + place
        is_exit = (earlier_origin >= 0) & is_tunnel[origin]
        is_retreat = is_exit & (earlier_origin == place)
        # A passage through a tunnel counts once, at its exit.
        is_passage = is_continued & ~is_tunnel[place] & ~is_retreat
        group.following = pair_followers(
            animal[is_passage], passage[is_passage], start[is_passage], lag
        )
        retreat, transit = np.flatnonzero(is_retreat), np.flatnonzero(is_exit & ~is_retreat)
        group.displacement = EventPairing(
            build_windows(
                animal[retreat], passage[retreat], start[retreat], start[retreat] + displacement_lag
            ),
            build_events(animal[transit], passage[transit], start[transit]),
        )
        yield group


def iter_feeder_groups(recording: SocialRecording) -> Iterator[SocialGroup]:
    """Yield each group with its flocks, its arrivals, and its replacements at a reader."""
    table, config = recording.table, recording.config
    lag, displacement_lag = _resolve_lags(recording, FEEDER_LAG)
    gap = config.flock_gap.value if config.flock_gap else None
    frames = (
        merge_reads_into_visits(reads, SAME_VISIT_SECONDS, exclusive=False)
        .drop(columns="reads")
        .rename(columns={"reader": "place"})
        .assign(session=reads["session"].iloc[0], animal=reads["animal"].iloc[0])
        for reads in table.iter_series(["time", "reader", *["duration"] * ("duration" in table)])
    )
    for group, rows in recording.iter_groups(frames, has_own_extents=False):
        visits = build_timeline(rows["animal"], encode_places(rows), rows["start"], rows["end"])
        if gap is None:  # One gap serves all groups, so that their indices are comparable.
            gap = estimate_flock_gap(_list_gaps(visits))
            recording.defaults["flock_gap"] = format_duration(gap)
        recording.definitions |= {
            "association": "being in the same flock, which is a burst of visits to one reader "
            f"that ends after {format_duration(gap)} without a read",
            "following": f"arriving at a reader within {format_duration(lag)} after another animal",
            "displacement": f"arriving at a reader within {format_duration(displacement_lag)} of "
            "the end of another animal's visit",
        }
        group.associations = _detect_flocks(visits, gap, group)
        group.following = pair_followers(visits.animal, visits.place, visits.start, lag)
        animal, place, start, end, _ = visits.select_rows(visits.end > visits.start)
        group.displacement = EventPairing(
            build_windows(
                animal, place, np.maximum(start, end - displacement_lag), end + displacement_lag
            ),
            build_events(visits.animal, visits.place, visits.start),
        )
        yield group


def _list_gaps(visits: Timeline) -> Floats:
    """Return the time for which the reader was vacant before each visit of a different animal."""
    first, end = merge_sorted_intervals(visits.start, visits.end, 0, visits.place)
    gaps = np.zeros(len(visits.start))
    gaps[first[1:]] = visits.start[first[1:]] - end[:-1]
    return gaps[1:][(np.diff(visits.place) == 0) & (np.diff(visits.animal) != 0)]


def estimate_flock_gap(gaps: Floats) -> float:
    """Fit a mixture of two exponentials, and return the gap at which both are equally likely."""
    gaps = gaps[(gaps > 0) & (gaps < MAX_FITTED_GAP)]
    gaps = gaps[:: 1 + len(gaps) // MAX_FITTED_GAP_COUNT]
    is_short = (gaps < gaps.mean()).astype(float) if len(gaps) else gaps
    threshold = MIN_FLOCK_GAP
    for _ in range(MIXTURE_ITERATIONS):
        weights = np.array([is_short, 1 - is_short])
        if (counts := weights.sum(axis=1)).min() < 1:
            break
        rates = counts / (weights @ gaps)
        if (rate_difference := rates[0] - rates[1]) <= 1e-9:
            break
        threshold = np.log(counts[0] * rates[0] / (counts[1] * rates[1])) / rate_difference
        is_short = 0.5 - np.tanh((gaps - threshold) * rate_difference / 2) / 2
    return float(np.clip(round(threshold), MIN_FLOCK_GAP, MAX_FLOCK_GAP))


def _detect_flocks(visits: Timeline, gap: float, group: SocialGroup) -> GroupAssociations:
    """Merge `visits` into bursts, and cut those over `MAX_FLOCK_SECONDS` into equal parts."""
    first, end = merge_sorted_intervals(visits.start, visits.end, gap, visits.place)
    burst = np.repeat(np.arange(len(first)), np.diff(first, append=len(visits.start)))
    duration = end - visits.start[first] + 1e-3
    part_duration = duration / np.ceil(duration / MAX_FLOCK_SECONDS)
    part = (visits.start - visits.start[first][burst]) // part_duration[burst]
    is_first = (np.diff(burst, prepend=-1) != 0) | (np.diff(part, prepend=0) != 0)
    count = len(group.animals)
    flock, animal = np.divmod(np.unique((np.cumsum(is_first) - 1) * count + visits.animal), count)
    time, place = visits.start[is_first], visits.place[is_first]
    return GroupAssociations(
        count, group.observed, animal, flock, time, place, np.arange(len(time))
    )
