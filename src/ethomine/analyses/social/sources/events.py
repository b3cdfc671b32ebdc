"""Contacts and coded events: contests, acts on a partner, observed groups and shared behaviour."""

from collections.abc import Iterator
from copy import replace

import numpy as np
import pandas as pd

from ethomine.analyses.social.associations import (
    ContactAssociations,
    GroupAssociations,
    StayAssociations,
)
from ethomine.analyses.social.dominance import Contests
from ethomine.analyses.social.following import pair_followers
from ethomine.analyses.social.sources.recording import (
    PLACE_COLUMNS,
    SocialGroup,
    SocialRecording,
    encode_places,
    restrict_to_observed,
)
from ethomine.analyses.social.vocabulary import classify_contest_codes
from ethomine.cooccurrence.timeline import build_timeline
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list, suggest_closest_name
from ethomine.core.times import to_seconds
from ethomine.core.units import format_duration
from ethomine.intervals.algebra import merge_sorted_intervals
from ethomine.intervals.sampling import estimate_clock_resolution, round_duration

SAME_CONTEST_SECONDS = 3.0
MAX_CONTESTS = 10_000_000
UNKNOWN_TIME_CAUTION = (
    "The files do not state how long the animals were observed, so the association indices are "
    "shares of the time from the first event to the last. Set the data set’s `observations`."
)
_TRUE_TEXTS = ("true", "t", "yes", "y", "1", "1.0", "draw")


def _read_rows(recording: SocialRecording, columns: dict[str, str | None]) -> pd.DataFrame:
    """Read `start` and `end` in seconds, and those of `columns` that exist, under their keys."""
    table = recording.table
    sources = {key: name for key, name in columns.items() if name and name in table}
    bounds = [name for name in ("time", "end", "duration") if name in table]
    raw = table.read(list(dict.fromkeys(["session", "animal", *bounds, *sources.values()])))
    start = end = to_seconds(raw["time"])
    if "end" in raw:
        end = np.fmax(start, to_seconds(raw["end"]))
    elif "duration" in raw:
        end = start + raw["duration"].to_numpy(float, na_value=0)
    own = {key: raw[name] for key, name in sources.items()}
    return raw[["session", "animal"]].assign(start=start, end=end, **own)


def _split_sessions(rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (frame for _, frame in rows.groupby("session"))


def _resolve_record_length(recording: SocialRecording, rows: pd.DataFrame) -> float:
    """Return the seconds that a row without a duration stands for."""
    if recording.config.step:
        return recording.config.step.value
    if (rows["end"] > rows["start"]).all():
        return 0.0
    step = estimate_clock_resolution(np.unique(rows["start"]))
    step = step if 1 <= step <= 300 else 1.0
    recording.defaults["step"] = format_duration(step)
    return step


def _build_contacts(group: SocialGroup, rows: pd.DataFrame) -> ContactAssociations:
    """Merge the overlapping rows of each pair, whichever of the two animals reported them."""
    low, high = np.sort(rows[["animal", "partner"]].to_numpy(), axis=1).T
    pair = low * len(group.animals) + high
    order = np.lexsort((rows["start"], pair))
    start, end = rows["start"].to_numpy()[order], rows["end"].to_numpy()[order]
    first, end = merge_sorted_intervals(start, end, 1e-5, pair[order])
    contacts = build_timeline(
        pair[order][first], encode_places(rows)[order][first], start[first], end
    )
    return ContactAssociations(len(group.animals), group.observed, contacts)


def iter_contact_groups(recording: SocialRecording) -> Iterator[SocialGroup]:
    """Yield each group with its contacts."""
    place = recording.find_optional_column("place", PLACE_COLUMNS)
    rows = _read_rows(recording, {"partner": "partner", "place": place})
    length = _resolve_record_length(recording, rows)
    rows["end"] = rows["end"].where(rows["end"] > rows["start"], rows["start"] + length)
    recording.definitions["association"] = "being in contact"
    for group, own in recording.iter_groups(_split_sessions(rows)):
        group.associations = _build_contacts(group, own)
        yield group


def iter_sighting_groups(recording: SocialRecording, column: str) -> Iterator[SocialGroup]:
    """Yield each social group with the observed groups that `column` names.

    A name stands for one sighting, unless an animal has it at several times, as when each scan
    numbers its groups from 1. Groups that were seen at one time form a sampling period.
    """
    is_read = recording.table.metadata.kind == "detections" and column != "reader"
    place = recording.find_optional_column("place", [*PLACE_COLUMNS, *["reader"] * is_read])
    rows = _read_rows(recording, {"group": column, "place": place})
    rows = _drop_rows(recording, rows, rows["animal"] == "", "name no animal")
    rows = _drop_rows(recording, rows, rows["group"].isna(), f"have no `{column}`")
    recording.definitions["association"] = "being seen in the same group"
    for group, own in recording.iter_groups(_split_sessions(rows), has_own_extents=False):
        own = own.assign(place=encode_places(own)).sort_values("start", kind="stable")
        is_reused = own.drop_duplicates(["animal", "group", "start"]).duplicated(
            ["animal", "group"]
        )
        sightings = own.groupby(["group", "place", *["start"] * bool(is_reused.any())], sort=False)
        first = own.loc[sightings.head(1).index]
        members = own[["animal"]].assign(group=sightings.ngroup()).drop_duplicates().to_numpy().T
        time = first["start"].to_numpy()
        period = np.unique(time, return_inverse=True)[1]
        if pd.Series(period[members[1]] * len(group.animals) + members[0]).duplicated().any():
            period = np.arange(len(time))  # The times are too coarse to identify scans.
        group.associations = GroupAssociations(
            len(group.animals),
            group.observed,
            members[0],
            members[1],
            time,
            first["place"].to_numpy(),
            period,
        )
        yield group


def iter_behaviour_groups(recording: SocialRecording) -> Iterator[SocialGroup]:
    """Yield each group with its bouts of behaviour, which take the role of places."""
    rows = _read_rows(recording, {"place": "behaviour"})
    rows = _drop_rows(recording, rows, rows["animal"] == "", "name no animal")
    rows = _drop_rows(recording, rows, rows["end"] <= rows["start"], "have no duration")
    if rows.empty:
        raise EthomineError(
            "These events have no `partner` and no `end`, so they show no social relation. Name "
            "the recipient with `columns: {partner: ...}`, or the observed group with `group`.",
            ErrorCode.INVALID_STUDY,
            key="data",
        )
    if recording.config.lag:
        lag = recording.config.lag.value
    else:
        resolution = estimate_clock_resolution(rows["start"])
        lag = max(round_duration((rows["end"] - rows["start"]).median() / 5), resolution)
        recording.defaults["lag"] = format_duration(lag)
    recording.definitions |= {
        "association": "showing the same behaviour at the same time",
        "following": f"starting a behaviour within {format_duration(lag)} after another animal",
    }
    for group, own in recording.iter_groups(_split_sessions(rows)):
        own = own.assign(place=encode_places(own)).sort_values(["animal", "place", "start"])
        animal, place, start, end = (own[n].to_numpy() for n in ("animal", "place", "start", "end"))
        first, end = merge_sorted_intervals(start, end, 1e-5, animal * (place.max() + 1) + place)
        bouts = build_timeline(animal[first], place[first], start[first], end)
        # An analysis labels all observed time. An observer may code only some behaviours.
        is_exhaustive = recording.table.metadata.behaviours is not None
        stays = restrict_to_observed(bouts, group if is_exhaustive else replace(group))
        group.associations = StayAssociations(
            len(group.animals), group.observed, stays, group.phase_edges
        )
        if not group.is_observed_time_known:
            recording.cautions.add(UNKNOWN_TIME_CAUTION)
        group.following = pair_followers(bouts.animal, bouts.place, bouts.start, lag)
        yield group


def _drop_rows(
    recording: SocialRecording, rows: pd.DataFrame, is_dropped: pd.Series, reason: str
) -> pd.DataFrame:
    if count := int(is_dropped.sum()):
        recording.remarks.append(f"{count:,} of the rows {reason}, and were not used.")
    return rows[~is_dropped]


def _resolve_codes(names: list[str] | None, codes: set[str], key: str) -> list[str]:
    """Return the `codes` that the study's `key` lists in `names`, in any case."""
    folded = {code.casefold() for code in codes}
    for name in names or ():
        if name.casefold() not in folded:
            message = f"`{key}`: no event with a partner is called {name!r}. "
            message += suggest_closest_name(name, sorted(codes))
            raise EthomineError(message, ErrorCode.UNKNOWN_NAME, key=key, candidates=sorted(codes))
    requested = {name.casefold() for name in names or ()}
    return sorted(code for code in codes if code.casefold() in requested)


def iter_partner_groups(recording: SocialRecording) -> Iterator[SocialGroup]:
    """Yield each group with its contests, and with the acts that count as associations."""
    config = recording.config
    draws = None if config.draws == "none" else recording.find_optional_column("draws", ["draw"])
    names = ("partner", "behaviour", "response", "encounter", "count", "contest")
    place = recording.find_optional_column("place", ())
    rows = _read_rows(recording, {name: name for name in names} | {"draw": draws, "place": place})
    is_unpaired = (rows["animal"] == "") | (rows["partner"].fillna("") == "")
    rows = _drop_rows(recording, rows, is_unpaired, "lack an actor or a partner")
    rows = _drop_rows(recording, rows, rows["animal"] == rows["partner"], "name one animal twice")
    responses = rows["response"].explode().dropna() if "response" in rows else pd.Series(dtype=str)
    codes = {*rows["behaviour"].unique(), *responses.unique()}
    wins, losses = (_resolve_codes(getattr(config, key), codes, key) for key in ("wins", "losses"))
    if config.wins is None and config.losses is None:
        wins, losses = classify_contest_codes(
            codes - {*_resolve_codes(config.together, codes, "together")}
        )
        recording.defaults |= {
            key: format_name_list(own) for key, own in (("wins", wins), ("losses", losses)) if own
        }
    together = _resolve_codes(config.together, codes, "together")
    if config.together is None and not wins and not losses:
        together = sorted(rows["behaviour"].unique())
        recording.defaults["together"] = format_name_list(together)
    for key, own in (("win", wins), ("loss", losses)):
        rows[f"actor_{key}"] = rows["behaviour"].isin(own)
        rows[f"partner_{key}"] = rows.index.isin(responses.index[responses.isin(own)])
    if wins or losses:
        clauses = [f"won with {format_name_list(wins)}"] * bool(wins)
        clauses += [f"lost with {format_name_list(losses)}"] * bool(losses)
        recording.definitions["contest"] = ", and ".join(clauses)
    if together:
        recording.definitions["association"] = f"taking part in {format_name_list(together)}"
    rows["is_together"] = rows["behaviour"].isin(together)
    if together:
        length = _resolve_record_length(recording, rows[rows["is_together"]])
        rows["end"] = rows["end"].where(rows["end"] > rows["start"], rows["start"] + length)
    if "encounter" in rows:
        rows["encounter"] = rows.groupby(["session", "encounter"], dropna=False).ngroup()
    rows = rows.drop(columns=["behaviour", "response"], errors="ignore")
    for group, own in recording.iter_groups(_split_sessions(rows), has_own_extents=False):
        group.contests = _extract_contests(own)
        if own["is_together"].any():
            group.associations = _build_contacts(group, own[own["is_together"]])
            if not group.is_observed_time_known:
                recording.cautions.add(UNKNOWN_TIME_CAUTION)
        yield group


def _extract_contests(rows: pd.DataFrame) -> Contests | None:
    """Decide each encounter. A win and the opponent's loss that was coded next count once."""
    flags = ["actor_win", "actor_loss", "partner_win", "partner_loss"]
    if "encounter" in rows:
        keys = ["encounter", "animal", "partner"]
        rows = rows.assign(**rows.groupby(keys)[flags].transform("any")).drop_duplicates(keys)
    rows = rows[rows[flags].any(axis=1)]
    if rows.empty:
        return None
    balance = rows[flags].to_numpy(int) @ np.array([1, -1, -1, 1])
    is_draw = balance == 0
    if "draw" in rows:
        is_draw |= rows["draw"].astype("str").str.casefold().isin(_TRUE_TEXTS).to_numpy()
    weight = np.ones(len(rows))
    if "count" in rows:
        weight = pd.to_numeric(rows["count"], errors="coerce").to_numpy(float, na_value=1)
    if (weight < 0).any() or weight.sum() > MAX_CONTESTS:
        raise EthomineError(
            f"The column `count` must be zero or more, and sum to at most {MAX_CONTESTS:,} in a "
            "group. If it is not the number of contests, set `columns: {count: _}`.",
            ErrorCode.LIMIT_EXCEEDED,
        )
    contests = pd.DataFrame(
        {
            "winner": np.where(balance >= 0, rows["animal"], rows["partner"]),
            "loser": np.where(balance >= 0, rows["partner"], rows["animal"]),
            "time": rows["start"].to_numpy(),
            "weight": weight,
            "is_draw": is_draw,
            "is_yield": balance < 0,
        }
    )
    # Clean rows are sorted by animal, which must not decide the order of simultaneous contests.
    if "contest" in rows:
        contests["order"] = pd.to_numeric(rows["contest"], errors="coerce").to_numpy()
    else:
        contests["order"] = np.random.default_rng(0).permutation(len(contests))
    contests = contests.sort_values(["winner", "loser", "time", "is_yield"])
    previous = contests.groupby(["winner", "loser"])[["time", "is_yield"]].shift()
    is_repeat = contests["is_yield"] & previous["is_yield"].eq(False)
    is_repeat &= contests["time"] - previous["time"] <= SAME_CONTEST_SECONDS
    is_ordered = contests["time"].nunique() > 1 or "contest" in rows
    contests = contests[~(is_repeat & is_ordered) & (contests["weight"] > 0)]
    contests = contests.sort_values(["time", "order"])
    columns = (np.array(contests[name]) for name in Contests._fields[:-1])
    return Contests._make([*columns, is_ordered]) if len(contests) else None
