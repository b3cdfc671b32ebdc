"""Classify a simulated troop of 26 at 1 Hz, with labels on two days, from CSV files to predictions.

By default it is tracked for 1 hour on each of 10 days. --paper takes the size of Muscioni et al.,
12 hours on each of 35 days: 39 million fixes, which need 5 GB of disk.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from measure import print_table, run_command

from ethomine.datasets.simulators.troop import simulate_day

STUDY = """\
data:
  troop: {kind: tracks, files: fixes/*.csv}
  seen: {kind: events, files: focal.csv}
analyses:
  activity: {method: classify, data: troop, labels: seen}
"""
LABELLED_DAYS = 2


def write_study(directory, days, hours):
    """Write the study and its files. Return the number of fixes, and the unlabelled truth."""
    (directory / "fixes").mkdir()
    truths, fix_count = [], 0
    for day in range(days):
        fixes, truth = simulate_day(1, day, animals=26, hours=hours, step=1)
        fixes["time"] = fixes["time"].dt.tz_localize(None).dt.as_unit("s")
        pyarrow.csv.write_csv(pa.table(fixes), directory / "fixes" / f"day{day:02}.csv")
        truths.append(truth)
        fix_count += len(fixes)
    pd.concat(truths[:LABELLED_DAYS]).to_csv(directory / "focal.csv", index=False)
    (directory / "study.yaml").write_text(STUDY)
    return fix_count, pd.concat(truths[LABELLED_DAYS:])


def compute_accuracy(events, truth):
    """Return the fraction of the rows of `truth` whose behaviour `events` predicts."""
    truth = truth.assign(time=truth["time"].astype(events["time"].dtype)).sort_values("time")
    matched = pd.merge_asof(truth, events.sort_values("time"), on="time", by="animal")
    return (matched["behaviour_x"] == matched["behaviour_y"]).mean()


def main(days, hours, cores):
    with TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        fixes, truth = write_study(directory, days, hours)
        command = [sys.executable, "-m", "ethomine", "run", directory / "study.yaml"]
        seconds, peak = run_command([*command, "--cores", cores])
        results = directory / "results" / "activity"
        row = {"fixes (millions)": fixes / 1e6, "cores": cores, "seconds": seconds}
        row |= {"peak of all jobs (MB)": peak, "feature jobs": len([*results.glob("features/*")])}
        events = pd.read_parquet(results / "events.parquet")
        print_table([row | {"right on unlabelled days": compute_accuracy(events, truth)}])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paper", action="store_true")
    parser.add_argument("--cores", type=int, default=2)
    arguments = parser.parse_args()
    main(*((35, 12) if arguments.paper else (10, 1)), arguments.cores)
