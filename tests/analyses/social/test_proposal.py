"""Where `init` proposes a social analysis, and what `check` says of one."""

import pandas as pd
import pytest
from oracles.social_records import build_config, clean_rows

from ethomine.analyses.social.validation import validate_inputs
from ethomine.core.errors import EthomineError
from ethomine.datasets.simulators import society
from ethomine.scaffold.study_file import write_study
from ethomine.workflow.study import load_study

TRACKS = society.simulate_tracks(1, animals=4, days=0.1)
DELAYS = pd.to_timedelta(pd.factorize(TRACKS["animal"])[0], unit="D")
FILES = {
    "matrix": (",ann,bea,cat\nann,0,3,1\nbea,0,0,2\ncat,0,1,0\n", True),
    "contests": ("winner,loser\nann,bea\nbea,cat\nann,cat\n", True),
    "contacts": (society.simulate_contacts(1, days=1).to_csv(index=False), True),
    "feeders": (society.simulate_feeders(1, animals=4, days=1).to_csv(index=False), True),
    "herd": (TRACKS.to_csv(index=False), True),
    "one at a time": (TRACKS.assign(time=TRACKS["time"] + DELAYS).to_csv(index=False), False),
    "no partners": ("seconds,animal,behaviour\n1,a,run\n2,b,run\n3,c,sit\n4,a,sit\n", False),
}


@pytest.mark.parametrize("name", FILES)
def test_it_is_proposed_where_the_data_suits_it(tmp_path, name):
    text, is_expected = FILES[name]
    (tmp_path / "rows.csv").write_text(text)
    write_study([str(tmp_path / "rows.csv")], tmp_path / "study.yaml")
    methods = [each.method for each in load_study(tmp_path / "study.yaml").analyses.values()]
    assert ("social" in methods) == is_expected


def test_check_finds_an_unknown_behaviour(tmp_path):
    table, animals = clean_rows(tmp_path, FILES["contests"][0], kind="events")
    validate_inputs(build_config(), {"data": table}, animals, None)
    with pytest.raises(EthomineError, match="Did you mean 'win'"):
        validate_inputs(build_config(wins="wins"), {"data": table}, animals, None)
