from pathlib import Path

import pytest

from ethomine.core.errors import EthomineError
from ethomine.papers import request
from ethomine.papers.provenance import ORIGINAL, REAL, SIMULATED, list_paper_sources
from ethomine.papers.request import PAPERS_STUDY, write_papers_study
from ethomine.workflow.study import load_study


def map_provenance(study, paper):
    sources = list_paper_sources(study, study.papers.selected[paper])
    return {source.data: source.provenance for source in sources}


def test_nothing_bundled_is_labelled_as_the_papers_own(tmp_path):
    study = load_study(write_papers_study(tmp_path))
    assert map_provenance(study, "sakuma") == {
        "worms": REAL,
        "odour_assay": SIMULATED,
        "shearwaters": REAL,
    }
    assert not any(
        ORIGINAL in map_provenance(study, name).values() for name in study.papers.selected
    )


def test_named_files_join_the_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [[Path(name)] for name in ("gps: [1].csv", "007", "sst.nc")]
    study = load_study(write_papers_study(tmp_path / "results", *files))
    assert map_provenance(study, "muscioni") == {
        "baboons": ORIGINAL,
        "rodent_pairs": REAL,
        "troop": SIMULATED,
    }
    assert study.data["baboons"].files == [str(tmp_path / "gps: [1].csv")]
    assert study.data["baboon_labels"].files == [str(tmp_path / "007")]
    baboons = study.analyses["baboon_behaviour"]
    assert [window.value for window in baboons.windows] == [60, 120, 180]
    assert (baboons.proximity.value, baboons.folds) == (2, 10)
    assert list(study.analyses["shearwater_sexes"].symbols) == ["speed", "sst", "coast"]


def test_tracks_without_labels_are_rejected(tmp_path):
    with pytest.raises(EthomineError, match="--baboon-labels together"):
        write_papers_study(tmp_path, [tmp_path / "gps.csv"])


def test_without_the_extra_the_other_models_still_run(tmp_path, monkeypatch):
    monkeypatch.setattr(request, "find_spec", lambda _: None)
    study = load_study(write_papers_study(tmp_path, [PAPERS_STUDY], [PAPERS_STUDY]))
    for name in study.papers.muscioni.baboons:
        assert study.analyses[name].models == ["majority", "crf", "ast", "xgboost"]


def load_study_with_papers(tmp_path, papers):
    path = tmp_path / "study.yaml"
    path.write_text(
        f"papers: {papers}\ndata: {{d: {{kind: events, files: 'simulate:dogs'}}, "
        "r: {kind: detections, files: reads.csv}}\n"
        "analyses: {trees: {method: interactions, data: d}, found: {method: discover, data: r}}"
    )
    return load_study(path)


def test_a_simulation_cannot_be_called_the_papers_data(tmp_path):
    study = load_study_with_papers(tmp_path, "{hemant: {dogs: trees, original: trees}}")
    assert map_provenance(study, "hemant") == {"d": SIMULATED}


@pytest.mark.parametrize(
    ("papers", "message"),
    [
        ("{hemant: {dogs: tree}}", "no interactions analysis is named 'tree'"),
        ("{sakuma: {birds: trees}}", "no contrast analysis is named 'trees'"),
        ("{hemant: {dogs: trees, original: found}}", "in none of this paper's experiments"),
        ("{cabanes: {ants: found}}", "'found' needs `labels`"),
        ("{hemant: {dogs: [trees, trees]}}", "more than one analysis of 'd'"),
    ],
)
def test_a_paper_must_name_analyses_of_the_right_method(tmp_path, papers, message):
    with pytest.raises(EthomineError, match=message):
        load_study_with_papers(tmp_path, papers)
