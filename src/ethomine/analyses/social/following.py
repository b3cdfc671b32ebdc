"""Following and displacement: one animal's event shortly after another's, in the same place."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from ethomine.analyses.social.dominance import Contests
from ethomine.cooccurrence.timeline import Timeline, build_timeline
from ethomine.core.geometry import Floats
from ethomine.core.ranges import Indices, expand_ranges

TIME_TOLERANCE = 1e-4
"""Events closer than this many seconds are simultaneous, so that neither follows the other."""
MIN_DIRECTION_EVENTS = 5
"""With fewer events in both directions together, no binomial p-value is under 0.05."""


class EventPairing(NamedTuple):
    """The `windows` that one animal opens, and the `events` of others that may start in them."""

    windows: Timeline
    events: Timeline

    def list_contests(self) -> Contests:
        """Return each event in another animal's window as a win over that animal."""
        windows, events = self
        first, stop = np.zeros((2, len(windows.start)), np.int64)
        for place in np.unique(windows.place):
            rows = slice(*np.searchsorted(windows.place, [place, place + 1]))
            low, high = np.searchsorted(events.place, [place, place + 1])
            first[rows] = low + np.searchsorted(events.start[low:high], windows.start[rows])
            stop[rows] = low + np.searchsorted(events.start[low:high], windows.end[rows])
        event, window = expand_ranges(first, stop)
        rows_kept = np.flatnonzero(events.animal[event] != windows.animal[window])
        rows_kept = rows_kept[np.argsort(events.start[event[rows_kept]], kind="stable")]
        event, window = event[rows_kept], window[rows_kept]
        weight, is_draw = np.ones(len(event)), np.zeros(len(event), bool)
        return Contests(
            events.animal[event], windows.animal[window], events.start[event], weight, is_draw
        )


def build_events(animal: Indices, place: Indices, time: Floats) -> Timeline:
    """Return instants as a timeline."""
    return build_timeline(animal, place, time, time + TIME_TOLERANCE / 100)


def build_windows(animal: Indices, place: Indices, start: Floats, end: Floats) -> Timeline:
    """Return the windows that exclude `start` and include `end`."""
    return build_timeline(animal, place, start + TIME_TOLERANCE, end + TIME_TOLERANCE)


def pair_followers(animal: Indices, place: Indices, time: Floats, lag: float) -> EventPairing:
    """Open a window of `lag` seconds at each event.

    An animal's repeat of its own event within twice the `lag` is dropped, so that a leader that
    hesitates does not appear to follow its follower.
    """
    order = np.lexsort((time, place, animal))
    animal, place, time = animal[order], place[order], time[order]
    is_new = np.diff(time, prepend=-np.inf) > 2 * lag
    is_new[1:] |= (np.diff(animal) != 0) | (np.diff(place) != 0)
    animal, place, time = animal[is_new], place[is_new], time[is_new]
    return EventPairing(
        build_windows(animal, place, time, time + lag), build_events(animal, place, time)
    )


def compute_direction_p_values(count: Floats, reverse_count: Floats) -> Floats:
    """Test whether each `count` exceeds its `reverse_count`, with Bonferroni's correction.

    A flock or a shared disturbance raises both directions alike, and so passes no such test.

    >>> compute_direction_p_values(np.array([8, 0]), np.array([0, 8])).tolist()
    [0.0078125, 1.0]
    """
    wins, trials = np.asarray(count, np.int64), np.asarray(count + reverse_count, np.int64)
    test_count = max(1, int((trials >= MIN_DIRECTION_EVENTS).sum()))
    return np.minimum(bdtrc(wins - 1, trials, 0.5) * test_count, 1)
