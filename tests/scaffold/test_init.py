"""`ethomine init` writes a study that reads the files correctly."""

import io
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.cleaned import clean_directory

from ethomine.analyses.registry import ANALYSES
from ethomine.core.errors import EthomineError
from ethomine.scaffold.study_file import write_study
from ethomine.workflow.study import load_study


class InitRun:
    """The output of `init` for `files`, and the study that it wrote in `directory`."""

    def __init__(self, directory, files):
        self.directory = directory
        self.output = write_study([str(file) for file in files], directory / "study.yaml")
        self.study = load_study(directory / "study.yaml")
        self.data = next(iter(self.study.data.values()))
        # tests/analyses/social/test_proposal.py covers the social analysis.
        self.analyses = [each for each in self.study.analyses.values() if each.method != "social"]
        self.methods = [analysis.method for analysis in self.analyses]

    def clean_dataset(self, name=None):
        dataset = self.study.data[name] if name else self.data
        return clean_directory(
            self.directory, **dataset.model_dump(mode="json", exclude_unset=True)
        )


def run_init(directory, texts, arguments=None):
    for name, text in texts.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return InitRun(directory, [directory / name for name in arguments or texts])


def simulate_fixes(animals=("a",), count=30, interval="min", time_format="%Y-%m-%d %H:%M"):
    tracks = np.random.default_rng(0).normal(0, 1e-4, (len(animals), count, 2)).cumsum(axis=1)
    times = pd.date_range("2021-04-03", periods=count, freq=interval).strftime(time_format)
    return "".join(
        f"{animal},{time},{139 + x:.5f},{38 + y:.5f}\n"
        for animal, track in zip(animals, tracks, strict=True)
        for time, (x, y) in zip(times, track, strict=True)
    )


HEADER = "animal,time,lon,lat\n"
BIRDS = [f"B{number}" for number in range(8)]
SEXES = "".join(f"{bird},{'mf'[index % 2]},2021-04-01\n" for index, bird in enumerate(BIRDS))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("tracks", "logger_id,animal,time,lon,lat\n1,a,1,5.1,50\n1,a,2,5.1001,50\n"),
        ("tracks", "time,depth\n" + "".join(f"{n},{n}.5\n" for n in range(9))),
        ("detections", "tag,time,logger_id,lon,lat\na,1,f1,5,50\na,2,f2,6,50\nb,3,f1,5,50\n"),
        ("detections", "Ant;Time;Antenna number\n007;1,5;3\n7;2,5;4\n"),
        ("contacts", "t\ti\tj\n20\ta\tb\n40\ta\tc\n"),
        ("events", "time,actor,recipient,behavior,location\n1,a,b,bite,UL\n2,b,a,flee,LL\n"),
        ("sequences", "sequence,symbols\n1,a b c\n2,b b\n"),
    ],
)
def test_the_kind_is_recognised(tmp_path, kind, text):
    run = run_init(tmp_path, {"data.csv": text})
    assert run.data.kind == kind
    assert len(run.clean_dataset().rows) == text.count("\n") - 1


def test_unusual_columns_are_guessed_and_marked(tmp_path):
    run = run_init(
        tmp_path, {"g.csv": "Gull ID,When,GPS Long (dd),GPS Lat (dd)\n" + simulate_fixes("ab")}
    )
    assert run.clean_dataset().animals["animal"].tolist() == ["a", "b"]
    assert run.clean_dataset().rows["lat"].round().eq(38).all()
    assert "GUESS" in run.output


def test_the_animal_table_is_found_beside_the_files(tmp_path):
    texts = {f"gps/{bird}.csv": HEADER + simulate_fixes([bird]) for bird in BIRDS}
    tables = {"birds.csv": "metal,sex,caught\n" + SEXES, "others.csv": "animal,sex\nX,m\nY,f\n"}
    run = run_init(tmp_path, texts | tables, ["gps"])
    assert (run.data.files, run.data.animals.files) == (["gps/*.csv"], ["birds.csv"])
    assert run.clean_dataset().animals["sex"].tolist() == list("mfmfmfmf")
    assert run.study.analyses["by_sex"].compare == "sex"


def test_the_animal_table_may_be_another_sheet(tmp_path):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for name, text in {
            "birds": "ring,sex,caught\n" + SEXES,
            "gps": HEADER + simulate_fixes(BIRDS),
        }.items():
            pd.read_csv(io.StringIO(text)).to_excel(writer, sheet_name=name, index=False)
    run = run_init(tmp_path, {"study.xlsx": book.getvalue()})
    assert run.clean_dataset().animals["sex"].tolist() == list("mfmfmfmf")


def test_directories_may_be_the_groups(tmp_path):
    texts = {
        f"{'ab'[index % 2]}/{bird}.csv": HEADER + simulate_fixes([bird])
        for index, bird in enumerate(BIRDS)
    }
    run = run_init(tmp_path, texts)
    assert run.clean_dataset().animals["folder"].tolist() == list("abababab")
    assert run.study.analyses["by_folder"].compare == "folder"


def test_a_time_in_parts_and_an_id_by_any_name(tmp_path):
    header = "Vogel,year,month,day,hour,minute,lon,lat\n"
    cleaned = run_init(
        tmp_path, {"a.csv": header + simulate_fixes("ab", time_format="%Y,%m,%d,%H,%M")}
    ).clean_dataset()
    assert cleaned.animals["animal"].tolist() == ["a", "b"]
    assert cleaned.times[1] == "2021-04-03 00:01:00"


def test_animals_are_found_in_file_names(tmp_path):
    body = "".join(line[2:] + "\n" for line in simulate_fixes().splitlines())
    texts = {f"gps_{bird}_2021.csv": HEADER[7:] + body for bird in BIRDS}
    run = run_init(tmp_path, texts | {"birds.csv": "ring,sex,caught\n" + SEXES})
    assert run.clean_dataset().animals["animal"].tolist() == BIRDS


@pytest.mark.parametrize("time_format", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_the_date_order_is_a_marked_guess(tmp_path, time_format):
    run = run_init(
        tmp_path, {"a.csv": HEADER + simulate_fixes(interval="5h", time_format=time_format)}
    )
    assert run.clean_dataset().times[0] == "2021-04-03 00:00:00"
    assert "GUESS: no day is above 12" in run.output


def test_boards_are_distinguished(tmp_path):
    texts = {
        f"logs/{board}/1.csv": "tag,time,antenna\n"
        + "".join(f"a,{n},3\n" for n in range(index, 20, 2))
        for index, board in enumerate("AB")
    }
    assert set(run_init(tmp_path, texts, ["logs"]).clean_dataset().rows["reader"]) == {"A/3", "B/3"}


@pytest.mark.parametrize(("cages", "replicates"), [("11223344", ["cage"]), ("11112222", [])])
def test_cage_mates_are_not_independent(tmp_path, cages, replicates):
    rows = zip(BIRDS, ["wt"] * 4 + ["ko"] * 4, cages, strict=True)
    table = "animal,genotype,cage\n" + "".join(",".join(row) + "\n" for row in rows)
    run = run_init(tmp_path, {"a.csv": HEADER + simulate_fixes(BIRDS), "mice.csv": table})
    assert [analysis.replicate for analysis in run.analyses] == replicates


def test_a_file_with_no_header_asks_for_one(tmp_path):
    run = run_init(tmp_path, {"a.csv": simulate_fixes()})
    assert run.data.header == ["_"] * 4
    assert "does not run yet" in run.output


def test_only_the_given_files_are_matched(tmp_path):
    texts = {f"[x] {name}.csv": HEADER + simulate_fixes([name]) for name in ("a1", "a2", "a3", "b")}
    run = run_init(tmp_path, texts, list(texts)[:2])
    assert run.clean_dataset().animals["animal"].tolist() == ["a1", "a2"]


def test_text_from_the_files_stays_text(tmp_path):
    groups = ['"x\nseed: 5"', "#: {y}"]
    table = "animal,group\n" + "".join(
        f"{bird},{groups[index % 2]}\n" for index, bird in enumerate(BIRDS)
    )
    run = run_init(tmp_path, {"a: #b.csv": HEADER + simulate_fixes(BIRDS), "'m'.csv": table})
    assert (run.study.seed, run.methods) == (1, ["contrast"])
    assert run.clean_dataset().animals["group"].nunique() == 2


@settings(max_examples=40)
@given(st.binary() | st.text('timelonatg,;"\n019.-: ').map(lambda text: (HEADER + text).encode()))
def test_any_bytes_give_a_study_or_a_clear_error(tmp_path_factory, data):
    directory = tmp_path_factory.mktemp("any")
    try:
        is_handled = run_init(directory, {"a.csv": data}).data.files == ["a.csv"]
    except EthomineError as error:
        is_handled = "No file holds data" in str(error) and not (directory / "study.yaml").exists()
    assert is_handled


def test_the_command_never_overwrites(tmp_path, cli):
    (tmp_path / "a.csv").write_text(HEADER + simulate_fixes())
    assert "ethomine run study.yaml" in cli("init", "a.csv", cwd=tmp_path)
    (tmp_path / "study.yaml").write_text("mine")
    with pytest.raises(EthomineError, match="exists"):
        InitRun(tmp_path, [tmp_path / "a.csv"])
    assert (tmp_path / "study.yaml").read_text() == "mine"


@pytest.mark.slow
def test_the_study_runs_unedited(tmp_path, cli):
    run_init(
        tmp_path,
        {"a.csv": HEADER + simulate_fixes(BIRDS, 200), "b.csv": "ring,sex,caught\n" + SEXES},
    )
    cli("run", tmp_path / "study.yaml", "--cores", "1")
    assert (tmp_path / "results/by_sex/patterns.parquet").exists()


def mark_slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("files", "row_counts", "animal_count", "methods"),
    [
        mark_slow("murres", [31_241], 22, "discover contrast"),
        ("cats/cats_uk.csv", [18_215], 101, "discover contrast"),
        mark_slow("oystercatchers", [20_156], 4, "discover"),
        ("red_footed_boobies/GV*", [6_650], 3, "discover"),
        mark_slow("masked_boobies", [178_006], 43, "discover"),
        ("worms", [258 * 900], 258, "discover contrast"),
        mark_slow("mpala_baboons", [65_140], 19, "discover"),
        ("herd", None, 16, "discover"),
        mark_slow("rodent_pairs", None, 20, "classify"),
        ("ecohab_mice/2014*", [48_550], 12, "discover contrast"),
        ("intellicage_mice/*.zip", [41_858], 21, "discover contrast"),
        ("chickadees/raw", [28_728], 37, "discover"),
        ("guinea_baboons", [5_377, 63_095], 19, "interactions"),
        ("chimp_play", None, 11, "interactions"),
        ("capuchins", [6_467], 20, "interactions contrast"),
        ("mouse_contests", [18_241], 120, "interactions"),
    ],
)
def test_public_data_needs_no_change(tmp_path, real_data, files, row_counts, animal_count, methods):
    run = InitRun(tmp_path, [real_data / files])
    cleaned = [run.clean_dataset(name) for name in run.study.data]
    assert row_counts is None or [table.read_count for table in cleaned] == row_counts
    assert len(set(cleaned[0].animals["animal"]) - {""}) == animal_count
    assert run.methods == methods.split()


def test_a_clock_of_unknown_name_and_a_lone_start_are_guessed(tmp_path):
    text = "date,heure,actor,behaviour\n2021-04-13,7:00:00,a,Start\n2021-04-13,7:00:05,a,Run\n"
    run = run_init(tmp_path, {"acts.csv": text})
    assert run.output.count("# GUESS") == 2
    assert run.clean_dataset().times == ["2021-04-13 07:00:00", "2021-04-13 07:00:05"]


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("animal,frame,x,y\na,1,5,5\na,2,6,5\n", {"rate": 30}),
        ("animal,time,x,y\na,44000,5,5\na,44001,6,5\n", {"date_format": "seconds"}),
        ("animal,time,lat,lon\n" + simulate_fixes(), {"columns": {"lon": ["lat"], "lat": ["lon"]}}),
    ],
)
def test_a_problem_with_a_known_code_is_fixed_by_a_guess(tmp_path, text, keys):
    run = run_init(tmp_path, {"a.csv": text})
    assert run.data.model_dump(include=set(keys)) == keys
    assert "Check each GUESS" in run.output


def test_concurrent_gpx_tracks_become_animals(tmp_path):
    points = "".join(
        f'<trkpt lat="38" lon="139.000{n}"><time>2021-04-13T07:0{n}:00Z</time></trkpt>'
        for n in range(5)
    )
    tracks = "".join(f"<trk><name>{name}</name><trkseg>{points}</trkseg></trk>" for name in "ab")
    assert run_init(tmp_path, {"a.gpx": f"<gpx>{tracks}</gpx>"}).data.columns == {
        "animal": ["track_name"]
    }


def test_overlapping_files_become_sessions(tmp_path):
    rows = "".join(f"2021-04-13 07:0{n}:00,rest,{{0}}\n" for n in range(9))
    texts = {f"{name}.csv": "time,behaviour,note\n" + rows.format(name) for name in "xy"}
    run = run_init(tmp_path, texts)
    assert run.data.from_name == "{session}"
    assert "each file is a recording of its own" in run.output


def test_labels_in_another_file_replace_discovery_with_classification(tmp_path):
    labels = "animal,time,duration,behaviour\na,2021-04-03 00:10,60,rest\n"
    run = run_init(tmp_path, {"a.csv": HEADER + simulate_fixes(count=300), "b.csv": labels})
    assert run.methods == ["classify"]
    assert run.study.analyses["tracks_labelled"].labels == "events"
    assert run.output.count("# groups: {method: contrast, data: tracks") == 1


def test_every_analysis_has_a_proposal_module_with_its_own_rank():
    modules = [import_module(f"ethomine.analyses.{method}.proposal") for method in ANALYSES]
    assert len({module.RANK for module in modules}) == len(modules)
    assert all(callable(module.propose_analyses) for module in modules)


def simulate_log(*prefixes, seed=0):
    """Return 12 rows of time and behaviour after each of `prefixes`, each timed from 0."""
    times = np.random.default_rng(seed).uniform(1, 9, (len(prefixes), 12)).cumsum(axis=1)
    return "".join(
        f"{prefix},{time:.2f},{'xyz'[index % 3]}\n"
        for prefix, row in zip(prefixes, times, strict=True)
        for index, time in enumerate(row)
    )


@pytest.mark.parametrize(
    ("header", "prefixes"),
    [
        ("mouse,arena,time,behaviour", ["m1,1", "m2,2", "m3,3"]),
        ("Tier,Versuch,Zeit (s),Verhalten", ["Ann,1", "Bo,2", "Cy,3"]),
        ("kod,temps,comportement", ["m1", "m2", "m3"]),
        ("animal,time,behaviour", ["Ann", "Bo", "Cy"]),
    ],
)
def test_animals_that_were_tested_alone_get_a_session_each(tmp_path, header, prefixes):
    run = run_init(tmp_path, {"a.csv": f"{header}\n{simulate_log(*prefixes)}"})
    animals = run.clean_dataset().animals
    assert animals["animal"].tolist() == [prefix.split(",")[0] for prefix in prefixes]
    assert animals["session"].nunique() == 3
    assert "GUESS" in run.output


@pytest.mark.parametrize(
    ("first", "second"), [((0, 6), (0, 12)), ((0, 12),) * 2, ((0, 8), (4, 12))]
)
def test_overlapping_exports_of_one_observation_count_once(tmp_path, first, second):
    lines = simulate_log("a").splitlines(keepends=True)
    spans = {"export.csv": first, "export (1).csv": second}
    texts = {k: "animal,time,behaviour\n" + "".join(lines[slice(*v)]) for k, v in spans.items()}
    assert len(run_init(tmp_path, texts).clean_dataset().rows) == 12


def test_a_column_that_is_only_named_like_an_id_gives_way_to_the_one_that_moves(tmp_path):
    rows = [
        f"{index // 2},k{index},2021-04-13 09:{minute:02}:{index:02},5.{index}0{minute:02},52"
        for index in range(4)
        for minute in range(20)
    ]
    run = run_init(tmp_path, {"a.csv": "\n".join(["nest_id,kod,time,lon,lat", *rows])})
    assert run.data.columns == {"animal": ["kod"]}


def test_the_time_is_not_a_date_of_release(tmp_path):
    rows = "".join(f"2020-03-01 10:00,{line}\n" for line in simulate_fixes().splitlines())
    run = run_init(tmp_path, {"a.csv": "released,animal,acquired,lon,lat\n" + rows})
    assert run.data.columns == {"time": ["acquired"]}


@pytest.mark.parametrize(
    "text",
    [
        "kto,time,behaviour,partner\n" + "Ala,1,x,Ola\nOla,2,y,Ala\n" * 2,
        "kto,start,stop,behaviour\n"
        + "".join(f"{'AO'[n % 2]}la,{n},{n + 2},{'xyz'[n % 3]}\n" for n in range(12)),
        "kto,time,antenne\n" + "0700EE1A2B,1,1\n01103F9D02,2,2\n" * 2,
    ],
    ids=["partners", "states", "tags"],
)
def test_an_id_of_unknown_name_is_found_from_its_values(tmp_path, text):
    assert run_init(tmp_path, {"a.csv": text}).data.columns["animal"] == ["kto"]


def test_an_earlier_download_of_a_track_is_left_out(tmp_path):
    lines = [line[2:] + "\n" for line in simulate_fixes().splitlines()]
    texts = {"b.csv": HEADER[7:] + "".join(lines[:9]), "b (1).csv": HEADER[7:] + "".join(lines)}
    assert run_init(tmp_path, texts).data.files == ["b (1).csv"]
