"""Time cleaning against pandas, on simulated Movebank exports.

python benchmarks/cleaning.py [ROWS]          one big file, and the same rows in files of 1,000
python benchmarks/cleaning.py --stream ROWS   ROWS fixes at 1 Hz in 40 files, for peak memory

ROWS is 1e7 by default. The temporary directory needs 600 bytes a row, or 120 with --stream.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
from measure import print_table, run_command

ANIMAL_COUNT, SMALL_FILE_ROWS = 50, 1000

READ_CSV_SCRIPT = "import sys, pandas; pandas.read_csv(sys.argv[1])"
PANDAS_CLEANING_SCRIPT = """
import sys
import numpy as np, pandas as pd

animal, lon, lat = "individual-local-identifier", "location-long", "location-lat"
rows = pd.read_csv(sys.argv[1], dtype={animal: str, "tag-local-identifier": str})
rows["line"], rejected = rows.index + 2, []

def reject(mask, reason):
    global rows
    rejected.append(rows.loc[mask, ["line"]].assign(reason=reason))
    rows = rows[~mask]

rows["timestamp"] = pd.to_datetime(rows["timestamp"], format="ISO8601", utc=True, errors="coerce")
unplaced = rows[lon].isna() | rows[lat].isna() | ((rows[lon] == 0) & (rows[lat] == 0))
outside = (rows[lat].abs() > 90) | (rows[lon].abs() > 360)
reject(~rows["visible"] | rows["timestamp"].isna() | unplaced | outside, "unusable")
rows = rows.sort_values([animal, "timestamp"], kind="stable")
reject(rows.duplicated([animal, "timestamp"]), "repeated")
lam, phi = np.radians(rows[lon]), np.radians(rows[lat])
half = np.sin(phi.diff() / 2) ** 2 + np.cos(phi) * np.cos(phi.shift()) * np.sin(lam.diff() / 2) ** 2
speed = 2 * 6371008.8 * np.arcsin(np.sqrt(half)) / rows["timestamp"].diff().dt.total_seconds()
fast = (speed > 70) & (rows[animal] == rows[animal].shift())
reject(fast & fast.shift(-1, fill_value=False), "jump")
rows.to_parquet(sys.argv[2] + "/clean.parquet")
pd.concat(rejected).to_parquet(sys.argv[2] + "/rejected.parquet")
"""


def simulate_export(rows, animal, rng):
    """Simulate one animal's export, a few of its fixes unusable."""
    lon, lat = rng.normal(0, 1e-3, (2, rows)).cumsum(axis=1) + np.array([[6.5], [53.0]])
    lat[rng.random(rows) < 1e-4] += 2
    seconds = 1_525_000_000 + rng.integers(0, 120, rows).cumsum()
    return pa.table(
        {
            "event-id": 20_000_000_000 + animal * rows + np.arange(rows),
            "visible": rng.random(rows) > 1e-3,
            "timestamp": pa.array(seconds * 1000, pa.timestamp("ms")),
            "location-long": pa.array(lon.round(7), mask=rng.random(rows) < 1e-3),
            "location-lat": lat.round(7),
            "external-temperature": rng.normal(20, 5, rows).round(1),
            "gps:satellite-count": rng.integers(4, 12, rows),
            "ground-speed": rng.gamma(1, 3, rows).round(2),
            "heading": rng.uniform(0, 360, rows).round(2),
            "height-above-msl": rng.normal(30, 20, rows).round(1),
            "sensor-type": pa.repeat("gps", rows),
            "individual-taxon-canonical-name": pa.repeat("Haematopus ostralegus", rows),
            "tag-local-identifier": pa.repeat(str(5000 + animal), rows),
            "individual-local-identifier": pa.repeat(f"H{animal:05}", rows),
            "study-name": pa.repeat("Simulated oystercatchers, for a benchmark", rows),
        }
    )


def run_ethomine(directory, files, cores, target=("--", "data/birds/clean.parquet")):
    study = directory / "study.yaml"
    study.write_text(f"data: {{birds: {{kind: tracks, files: '{files}'}}}}")
    with tempfile.TemporaryDirectory(dir=directory) as output_directory:
        command = [
            sys.executable,
            "-m",
            "ethomine",
            "run",
            study,
            "--out",
            output_directory,
            "--cores",
            cores,
        ]
        return run_command([*command, *target])


def compare_with_pandas(directory, rows, rng):
    (directory / "small").mkdir()
    big, file_rows = directory / "big.csv", SMALL_FILE_ROWS
    with csv.CSVWriter(big, simulate_export(1, 0, rng).schema) as writer:
        for animal in range(ANIMAL_COUNT):
            writer.write(table := simulate_export(rows // ANIMAL_COUNT, animal, rng))
            for start in range(0, len(table), file_rows):
                csv.write_csv(
                    table.slice(start, file_rows), directory / f"small/{animal}_{start}.csv"
                )
    return {
        "`pandas.read_csv` alone": run_command([sys.executable, "-c", READ_CSV_SCRIPT, big]),
        "pandas, same checks": run_command(
            [sys.executable, "-c", PANDAS_CLEANING_SCRIPT, big, directory]
        ),
        "ethomine, one core": run_ethomine(directory, "big.csv", 1),
        "ethomine, two cores": run_ethomine(directory, "big.csv", 2),
        f"ethomine, two cores, {rows // file_rows:,} files": run_ethomine(
            directory, "small/*.csv", 2
        ),
    }


def measure_streaming(directory, rows, rng):
    """Each file holds one interval of time, for one animal or for 26 in turn."""
    results, file_rows = {}, rows // 40
    for shape, animals in (("26 animals", 26), ("one animal", 1)):
        for part in range(40):
            step, animal = np.divmod(part * file_rows + np.arange(file_rows), animals)
            columns = {"individual-local-identifier": animal}
            columns["timestamp"] = pa.array(1_525_000_000 + step, pa.timestamp("s"))
            columns["location-long"] = (36.9 + 0.01 * np.sin(step / 5000 + animal)).round(7)
            columns["location-lat"] = (0.35 + rng.normal(0, 1e-5, file_rows)).round(7)
            csv.write_csv(pa.table(columns), directory / f"{part:02}.csv")
        results[f"to the report, two cores, {shape}"] = run_ethomine(
            directory, "*.csv", 2, target=()
        )
    return results


if __name__ == "__main__":
    row_count = int(float(sys.argv[-1])) if len(sys.argv) > 1 else 10_000_000
    measure = measure_streaming if "--stream" in sys.argv else compare_with_pandas
    with tempfile.TemporaryDirectory() as scratch:
        results = measure(Path(scratch), row_count, np.random.default_rng(1))
    table = []
    for name, (seconds, memory) in results.items():
        row = {f"{row_count:,} rows": name, "seconds": seconds, "peak MB": round(memory)}
        if measure is compare_with_pandas:
            read, plain, _, big, _ = (time for time, _ in results.values())
            row["× `read_csv`"], row["× one file"] = (
                round(seconds / read, 2),
                round(seconds / big, 2),
            )
            row["speed over pandas"] = round(plain / seconds, 2)
        table.append(row)
    print_table(table)
