"""Studies that ask for too much are refused at once, within a cap on memory and processor time."""

import numpy as np
import pandas as pd
import pytest

RESOURCE_LIMITS = "-d 4000000 -t 60"  # kilobytes and seconds, for each process

YEAR = pd.DataFrame({"time": pd.date_range("2024-01-01", "2025-01-01", freq="6h")}).merge(
    pd.DataFrame({"animal": list("abcd"), "sex": list("ffmm")}), how="cross"
)
YEAR["x"], YEAR["y"] = np.random.default_rng(0).normal(size=(2, len(YEAR))).cumsum(axis=1)
YEAR["behaviour"] = np.where(YEAR["time"].dt.day % 2, "rest", "walk")
YEAR["reader"] = np.where(YEAR["time"].dt.hour < 12, "1", "2")
YEAR["end"] = YEAR["time"] + pd.Timedelta("6h")

BY_SEX = "method: contrast, compare: sex"
OVERSIZED_STUDIES = {
    "contrast of tracks": ("tracks", f"{BY_SEX}, step: 1 ms", "`step`"),
    "contrast of events": ("events", f"{BY_SEX}, step: 1 ms", "`step`"),
    "discover in tracks": ("tracks", "method: discover, window: 1 d, step: 1 ms", "`step`"),
    "discover in reads": ("detections", "method: discover, window: 1 d, step: 1 ms", "`step`"),
    "classify": ("tracks", "method: classify, labels: {column: behaviour}, step: 1 ms", "`step`"),
    "a million symbols": ("sequences", BY_SEX, "`symbols`"),
    "shuffles": ("tracks", f"{BY_SEX}, permutations: 10000000000", "permutations"),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", OVERSIZED_STUDIES)
def test_an_oversized_study_is_refused_with_the_key_to_change(case, tmp_path, cli):
    kind, analysis, key = OVERSIZED_STUDIES[case]
    rows = YEAR
    if kind == "sequences":
        symbols = [" ".join(f"s{n}" for n in part) for part in np.arange(10**6).reshape(100, -1)]
        rows = pd.DataFrame({"sequence": range(100), "sex": ["f", "m"] * 50, "symbols": symbols})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "study.yaml").write_text(
        f"data: {{rows: {{kind: {kind}, files: rows.csv}}}}\n"
        f"analyses: {{oversized: {{data: rows, {analysis}}}}}"
    )
    output = cli("run", tmp_path / "study.yaml", "--cores=1", fails=True, limits=RESOURCE_LIMITS)
    assert key in output
    assert "out of memory" not in output
    assert "fault in ethomine" not in output
