import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethomine import EthomineError
from ethomine.core.errors import ErrorCode
from ethomine.core.paths import STUDIES_DIRECTORY
from ethomine.core.units import parse_quantity
from ethomine.datasets.sources import find_files
from ethomine.workflow.study import load_study

BIRDS = "data:\n  birds: {kind: tracks, files: gps.csv}\n"
CONTRAST = BIRDS + "analyses:\n  sexes:\n    method: contrast\n    data: birds\n    compare: sex\n"


@pytest.fixture
def load_text(tmp_path):
    def load_study_text(text):
        path = tmp_path / "study.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_study(path)

    return load_study_text


@pytest.mark.parametrize(
    "path", sorted(STUDIES_DIRECTORY.glob("*.yaml")), ids=lambda path: path.stem
)
def test_bundled_studies_are_valid(path):
    assert load_study(path).data


def test_identifiers_stay_as_typed(load_text):
    study = load_text(CONTRAST + "    groups: [007, 12:30, no, 1e3]\n    reference: 007\n")
    assert study.analyses["sexes"].groups == ["007", "12:30", "no", "1e3"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_study_saved_on_windows(load_text, encoding):
    assert load_text(("title: Søren\r\n" + BIRDS).encode(encoding)).title == "Søren"


def test_the_design_of_a_data_set_is_inherited_along_a_chain(load_text):
    study = load_text(
        """
        data: {mice: {kind: detections, files: x, replicate: cage, within: batch}}
        analyses:
          types: {method: contrast, data: tasks, compare: genotype, within: []}
          tasks: {method: discover, data: mice}
        """
    )
    assert (study.analyses["types"].replicate, study.analyses["types"].within) == ("cage", [])
    assert study.sort_analyses() == ["tasks", "types"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            CONTRAST + "    stpe: 1 min\n",
            "line 8: analyses.sexes.stpe: unknown key.*Did you mean 'step'",
        ),
        (CONTRAST + "    trips: {radius: 1 km, colonny: x}\n", "Did you mean 'colony'"),
        (CONTRAST + "    ids_within: cage\n", "key of a data set"),
        (CONTRAST + "    step: 60\n", "needs a unit of time"),
        (CONTRAST + "    step: 0 s\n", "more than zero"),
        (CONTRAST + "    step: 1 s**9**9**9\n", "not a number with a unit"),
        (CONTRAST + "    compare: age\n", "line 8: 'compare' is given twice"),
        (CONTRAST + "    top: many\n", "top: input should be a valid integer"),
        (CONTRAST + "    trips: {radius: 1 km, colony: {lon: 38, lat: 139}}", "look swapped"),
        (CONTRAST + "    symbols: {speed: {cuts: [1, 2], names: [L, H]}}", "3 levels but 2"),
        (CONTRAST.replace("contrast", "contrst"), "Did you mean 'contrast'"),
        (CONTRAST.replace("    compare: sex\n", ""), "`compare` is required"),
        (CONTRAST.replace("data: birds", "data: bird"), "Did you mean 'birds'"),
        (CONTRAST.replace("sexes", "../x"), "becomes a directory"),
        (CONTRAST.replace("sexes", "data"), "results directory uses this name"),
        (CONTRAST.replace("sexes", "Birds"), "more than one"),
        (CONTRAST + "  b: {method: contrast, data: sexes, compare: x}", "labels no behaviour"),
        (
            BIRDS + "analyses: {a: {method: interactions, data: birds}}",
            "holds tracks.*needs events",
        ),
        (
            BIRDS + "analyses:\n a: {method: classify, data: birds, labels: b}\n"
            " b: {method: classify, data: birds, labels: a}",
            "cycle",
        ),
        ("data:\n  x:\n    files: *.csv", "line 3.*put quotes"),
        ("", "not a study"),
        ("[" * 5000, "nests|not valid"),
        ("a: &a [*a]", "expands"),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12)),
            "expands",
        ),
    ],
    ids=lambda value: value[-25:],
)
def test_errors_name_their_cause(load_text, text, cause):
    with pytest.raises(EthomineError, match=cause):
        load_text(text)


def test_every_problem_is_listed_at_once(load_text):
    with pytest.raises(EthomineError, match=r"(?s)seed.*kind.*top"):
        load_text("seed: x\n" + CONTRAST.replace("tracks", "trax") + "    top: 0\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            CONTRAST + "    stpe: 1 min\n    tpo: 3\n",
            [(ErrorCode.INVALID_STUDY, "stpe", 8), (ErrorCode.INVALID_STUDY, "tpo", 9)],
        ),
        (CONTRAST + "    trips: {radius: far}\n", [(ErrorCode.INVALID_STUDY, "trips.radius", 8)]),
        (CONTRAST.replace("contrast", "contrst"), [(ErrorCode.UNKNOWN_NAME, "method", 5)]),
        (CONTRAST.replace("data: birds", "data: bird"), [(ErrorCode.UNKNOWN_NAME, "data", 6)]),
        ("seed: x\n" + BIRDS, [(ErrorCode.INVALID_STUDY, "seed", 1)]),
    ],
)
def test_each_problem_has_a_code_key_file_and_line(load_text, tmp_path, text, expected):
    with pytest.raises(EthomineError) as raised:
        load_text(text)
    problems = raised.value.problems
    assert [(problem.code, problem.key, problem.line) for problem in problems] == expected
    assert {problem.file for problem in problems} == {str(tmp_path / "study.yaml")}


@given(st.binary(max_size=30), st.integers(0, len(CONTRAST)))
def test_any_corruption_gives_a_study_or_a_clear_error(load_text, noise, offset):
    try:
        is_handled = load_text(CONTRAST[:offset].encode() + noise + CONTRAST[offset:].encode()).data
    except EthomineError as error:
        is_handled = "study.yaml" in str(error)
    assert is_handled


def test_lengths_follow_the_unit_of_the_tracks():
    assert parse_quantity("2 m").convert_to_track_units("cm", geographic=False) == 200
    assert parse_quantity("40").convert_to_track_units("px", geographic=False) == 40
    with pytest.raises(EthomineError, match="x and y are in px"):
        parse_quantity("2 m").convert_to_track_units("px", geographic=False)


def test_globs_skip_results_and_errors_list_existing_files(tmp_path):
    for name in ("a [1].csv", "~$a.csv", "results/b.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    for pattern in ("**/*.csv", "a [1].csv"):
        assert [f.name for f in find_files(pattern, tmp_path, tmp_path / "results")] == [
            "a [1].csv"
        ]
    with pytest.raises(EthomineError, match=r"'gps/\*.csv' matches no file.*a \[1\].csv"):
        find_files("gps/*.csv", tmp_path)
