import pandas as pd
import pytest

from ethomine.core.errors import EthomineError
from ethomine.datasets.simulators import colony

KNOWN_ACTIVITIES = ["resting", "transport", "foraging"]


@pytest.fixture(scope="module")
def model_path(run_colony):
    reads = colony.simulate(1, workers=8, activities=KNOWN_ACTIVITIES)["reads"]
    return str(run_colony(reads).directory / "model.npz")


def test_a_saved_model_labels_a_new_colony(run_colony, model_path):
    ants = colony.simulate(51, workers=8, activities=KNOWN_ACTIVITIES)
    outputs = run_colony(ants["reads"], saved_model=model_path, labels=ants["activities"])
    assert outputs.adjusted_rand > 0.8
    assert outputs["windows"]["novel"].mean() < 0.02
    assert not (outputs.directory / "model.npz").exists()


def test_behaviours_absent_from_the_training_data_are_novel(run_colony, model_path):
    ants = colony.simulate(52, workers=4, activities=["exploring", "panic"])
    outputs = run_colony(ants["reads"], saved_model=model_path)
    windows = outputs["windows"]
    assert windows["novel"].mean() > 0.9
    assert set(windows.loc[windows["novel"], "activity"]) == {"A0"}
    assert outputs["novel"]["animal"].nunique() == 4


def test_a_saved_model_repeats_its_own_labels(colony_outputs, ants, run_colony):
    repeated = run_colony(ants["reads"], saved_model=str(colony_outputs.directory / "model.npz"))
    pd.testing.assert_frame_equal(repeated["windows"], colony_outputs["windows"])


def test_data_from_another_apparatus_is_rejected(ants, run_discover, model_path):
    reads = ants["reads"][:500]
    with pytest.raises(EthomineError, match="but not 13"):
        run_discover(reads.assign(reader=13), saved_model=model_path)
    with pytest.raises(EthomineError, match="has a different `layout`"):
        run_discover(
            reads, {"layout": colony.LAYOUT | {"1": ["arena", "tunnel 1"]}}, saved_model=model_path
        )
    with pytest.raises(EthomineError, match="made from detections"):
        run_discover(reads.rename(columns={"reader": "x"}).assign(y=0), saved_model=model_path)
