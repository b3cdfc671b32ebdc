import pytest
from analyses.discover.stage_runner import run_stages

from ethomine.datasets.simulators import colony


@pytest.fixture(scope="session")
def run_discover(tmp_path_factory):
    return lambda *args, **keys: run_stages(tmp_path_factory.mktemp("discover"), *args, **keys)


@pytest.fixture(scope="session")
def run_colony(run_discover):
    def run_colony(reads, metadata=None, **keys):
        windows = {} if "saved_model" in keys else {"window": "10 min", "step": "30 s"}
        return run_discover(reads, {"layout": colony.LAYOUT} | (metadata or {}), **windows | keys)

    return run_colony


@pytest.fixture(scope="session")
def ants():
    return colony.simulate(31, workers=24)


@pytest.fixture(scope="session")
def colony_outputs(run_colony, ants):
    return run_colony(ants["reads"], labels=ants["activities"], resamples=3)
