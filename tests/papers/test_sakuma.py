import numpy as np
import pandas as pd
import pytest

from ethomine.analyses.contrast.schemas import DiscretisationMetadata, VariableLevels
from ethomine.datasets.simulators import odour
from ethomine.papers.claims import tabulate_verdicts
from ethomine.papers.sakuma import tables as sakuma
from ethomine.papers.sakuma.claims import evaluate_claims
from ethomine.papers.tables import concat_tables, load_published_values

METADATA = DiscretisationMetadata.model_construct(
    variables=[
        VariableLevels(name=name, label=name, level_names=names, phrases=names, ranges=names)
        for name, names in (("speed", ["L", "H"]), ("coast", ["S", "L"]))
    ],
    alphabet={"LS": [0, 0], "LL": [0, 1], "HS": [1, 0], "HL": [1, 1]},
)


def build_bird_tables(male, female):
    """Return the tables of a contrast whose sexes have these top patterns, and trips like them."""
    top = pd.DataFrame(
        [("male", "female", text.split()) for text in male]
        + [("female", "male", text.split()) for text in female],
        columns=["group", "other", "symbols"],
    ).assign(rank=1, pattern="", support=1, support_other=0, delta=1)
    trips = pd.concat([top] * 10, ignore_index=True).rename_axis("sequence").reset_index()
    steps = trips.explode("symbols").rename(columns={"symbols": "symbol"})
    trips["replicate"] = trips["sequence"]
    tables = {
        "table_6": sakuma.count_published_symbols(top, METADATA),
        "levels": sakuma.compare_level_shares(steps, trips, top.head(1), METADATA),
    }
    labelled = {name: rows.assign(data="birds", standing="x") for name, rows in tables.items()}
    return concat_tables([labelled], sakuma.SCHEMAS)


def test_the_reconstruction_has_the_lengths_and_symbols_that_the_paper_states():
    sequences = sakuma.mine_example()["table_1"]["sequence"].str.split()
    assert sequences.map(len).tolist() == [4, 4, 7, 4, 4, 7]
    assert set(sequences.explode()) == set("abcdef")


def test_the_example_gives_the_published_patterns():
    claims = tabulate_verdicts(
        evaluate_claims(concat_tables([sakuma.mine_example()], sakuma.SCHEMAS))
    )
    assert claims["holds"].tolist() == [True, True]
    assert claims["ours"][1] == "male: d, e a; female: b, b b"


def test_other_sequences_fail_the_example(monkeypatch):
    paper = load_published_values("sakuma")
    paper["table_1"]["sequences"]["female"] = ["c c", "c c", "c"]
    monkeypatch.setattr(sakuma, "load_published_values", lambda _: paper)
    claims = tabulate_verdicts(
        evaluate_claims(concat_tables([sakuma.mine_example()], sakuma.SCHEMAS))
    )
    assert claims["holds"].tolist() == [False, False]


@pytest.mark.parametrize("swapped", [False, True])
def test_verdicts_on_the_birds_follow_their_patterns(swapped):
    patterns = [["HL HL HS", "HL LS"], ["LS LS LS"]]
    claims = tabulate_verdicts(
        evaluate_claims(build_bird_tables(*patterns[:: -1 if swapped else 1]))
    )
    assert claims["holds"].tolist() == [not swapped] * 4 + [pd.NA]
    assert "--sea-temperature" in claims["ours"].iloc[-1]


def test_the_published_symbol_is_restricted_to_the_available_variables():
    tables = build_bird_tables(["HL HL HS", "HL LS"], ["LL"])
    assert tables["table_6"]["published_symbol"].tolist() == ["(H, L)", "(H, L)", "(L, S)"]
    assert tables["table_6"]["published_symbol_count"].tolist() == [2, 1, 0]
    fast = tables["levels"].query("variable == 'speed' and level == 'H'")
    assert fast[["share", "share_other"]].iloc[0].tolist() == [0.75, 0]


def test_simulated_mutants_escape_less_far_than_the_wild_type():
    fixes = odour.simulate(3, worms=20)["fixes"]
    last = fixes.groupby("animal").last()
    distances = np.hypot(last["x"] - odour.SOURCE_MM, last["y"]).groupby(last["strain"]).mean()
    assert distances["N2"] > distances["egl-3"] > distances["egl-21"]
    pd.testing.assert_frame_equal(fixes, odour.simulate(3, worms=20)["fixes"])
