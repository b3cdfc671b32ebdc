"""Malformed files give errors that name their cause."""

import pytest
from oracles.cleaned import clean_texts
from oracles.reader_samples import (
    AGGREGATED,
    GPX,
    INTERVALS,
    ONE_ANIMAL,
)

from ethomine.core.errors import EthomineError


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        (ONE_ANIMAL, {}, "Set `rate`"),
        (ONE_ANIMAL.replace("tail", "nose"), {}, "line 3: has two columns for the x of 'nose'"),
        (ONE_ANIMAL.replace(",y,", ",w,"), {}, "lacks an x or a y"),
        (INTERVALS, {"kind": "events"}, "Set `rate`"),
        (INTERVALS.replace("\t25\tnose", "\tnose"), {"kind": "events"}, "line 9: is not a first"),
        (AGGREGATED, {}, "Set `kind: events`"),
        (GPX[:-30], {}, "may be truncated"),
        ('<!DOCTYPE gpx [<!ENTITY a "b">]><gpx>&a;</gpx>', {}, "declares XML entities"),
    ],
)
def test_errors_name_their_cause(text, keys, cause):
    with pytest.raises(EthomineError, match=cause):
        clean_texts(text, **keys)
