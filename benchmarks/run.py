"""Measure the whole product end to end, then each job beside its peers.

    python benchmarks/run.py [PART...] [--seed N]

With no PART, all are run. Each prints Markdown tables. The seed is new each time unless given.
"""

import argparse
import os
import re
import secrets
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import workloads
from measure import get_data_directory, measure_cpu_seconds, print_table, run_command

from ethomine.core.paths import WORKFLOW_ROOT

ETHOMINE = [sys.executable, "-m", "ethomine"]
PEERS = [
    "cleaning",
    "contrast_mining",
    "networks",
    "discover_speed",
    "discover_hmm",
    "discover_states",
    "interactions_mining",
]
USAGE_PATTERN = re.compile(r"Took (\S+) s and (\d+) MB")
QUIET = {"stderr": subprocess.DEVNULL}


def build_cli_command(study, output_directory, cores=2):
    return [*ETHOMINE, "run", study, f"--out={output_directory}", f"--cores={cores}"]


def build_snakemake_command(study, output_directory):
    options = [f"--snakefile={WORKFLOW_ROOT / 'Snakefile'}", f"--directory={output_directory}"]
    return [sys.executable, "-m", "snakemake", *options, "--cores=2", "--configfile", study]


def build_python_command(study, output_directory):
    code = "import ethomine, sys; ethomine.run(*sys.argv[1:], cores=2, quiet=True)"
    return [sys.executable, "-c", code, study, output_directory]


def summarise_rules(results):
    """Return each rule's jobs, their seconds together and the peak MB of any, the slowest first."""
    rows = [
        (re.sub(r"_?\d+$", "", log.stem), *map(float, USAGE_PATTERN.findall(log.read_text())[-1]))
        for log in results.glob("logs/**/*.log")
    ]
    by_rule = pd.DataFrame(rows, columns=["rule", "seconds", "MB"]).groupby("rule")
    summary = by_rule.agg(jobs=("MB", "size"), seconds=("seconds", "sum"), MB=("MB", "max"))
    return summary.round(1).sort_values("seconds", ascending=False).reset_index()


def measure_commands(directory, seed):
    """Time the commands that should return immediately, and the bundled studies."""
    get_data_directory()
    rows = []
    for study in ("murres", "shearwaters", "demo"):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / f"kernels of {study}")}
        jobs = {
            f"`run {study}`, compiling first": build_cli_command(
                study, directory / f"first {study}"
            ),
            f"`run {study}`": build_cli_command(study, directory / study),
            f"`run {study}` with nothing to do": build_cli_command(study, directory / study),
            f"`check {study}`": [*ETHOMINE, "check", study, f"--out={directory / study}"],
        }
        rows += [(name, *run_command(job, env=environment, **QUIET)) for name, job in jobs.items()]
    rows.append(("`--help`", run_command([*ETHOMINE, "--help"])[0], None))
    print_table([dict(zip(["ethomine", "seconds", "MB"], row, strict=True)) for row in rows])


def measure_sizes(build_workload, directory, seed):
    """Time an analysis from raw files to report, at three sizes and through each interface."""
    # The first run is cold: it compiles the kernels that all later ones load.
    options = QUIET | {"env": os.environ | {"NUMBA_CACHE_DIR": str(directory / "kernels")}}
    times = []
    for index, (size, scale) in enumerate(workloads.SIZES.items()):
        study_root = directory / str(index)
        study, rows = workloads.write_workload(study_root, *build_workload(seed + index, scale))
        commands = {"cold": build_cli_command(study, study_root / "cold")} if scale < 1 else {}
        commands |= {name: build(study, study_root / name) for name, build in INTERFACES.items()}
        if scale > 1:
            commands["one core"] = build_cli_command(study, study_root / "one", cores=1)
        measured = {name: run_command(job, **options) for name, job in commands.items()}
        seconds = {f"{name} (s)": round(usage[0], 1) for name, usage in measured.items()}
        times.append(
            {"size": size, "rows": f"{rows:,}", "MB": round(measured["command"][1]), **seconds}
        )
    print_table(times)
    print_table(summarise_rules(study_root / "command"))


def measure_worst_cases(directory, seed):
    """Time shapes of data that are worst cases for a naive algorithm."""
    cases = []
    for name, build_workload in workloads.WORST_CASES.items():
        study_root = directory / build_workload.__name__
        study, rows = workloads.write_workload(study_root, *build_workload(seed))
        seconds, mb = run_command(build_cli_command(study, study_root / "results"), **QUIET)
        case = {"study": name, "rows": f"{rows:,}", "seconds": round(seconds, 1), "MB": round(mb)}
        slowest = summarise_rules(study_root / "results").iloc[0]
        cases.append(case | {"slowest rule": slowest["rule"], "its seconds": slowest["seconds"]})
    print_table(cases)


def run_script(name, *arguments):
    print(f"### {name}\n", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments], check=True)


def measure_peers(directory, seed):
    """Time each job beside the fastest peers."""
    for name in PEERS:
        run_script(name)


def measure_largest(directory, seed):
    """Measure the memory of 100 million fixes, of classifying 39 million, and of one long track."""
    run_script("cleaning", "--stream", "1e8")
    run_script("troop", "--paper")
    run_script("discover_states", "--long")


def measure_social(directory, seed):
    """Measure the error rates and the speed of the social analysis."""
    run_script("social_errors", "100", str(seed))
    run_script("social_speed")


def measure_classify(directory, seed):
    """Score classify on six labelled data sets, and time a whole run of `rodent_pairs`."""
    run_script("classify_accuracy")
    cpu_seconds = measure_cpu_seconds(build_cli_command("rodent_pairs", directory / "rodent_pairs"))
    print_table([{"study": "rodent_pairs", "CPU seconds": round(cpu_seconds, 1)}])


def measure_review(directory, seed):
    """Replay classify's review on three labelled data sets, against random clips."""
    run_script("classify_review")


def measure_error_rates(directory, seed):
    """Measure false findings, power and the recovery of planted truth."""
    for name in (
        "contrast_errors",
        "interactions_chance",
        "discover_clustering",
        "discover_recovery",
    ):
        run_script(name)


INTERFACES = {
    "command": build_cli_command,
    "snakemake": build_snakemake_command,
    "python": build_python_command,
}
PARTS = {
    "commands": measure_commands,
    **{name: partial(measure_sizes, build) for name, build in workloads.BY_ANALYSIS.items()},
    "awkward": measure_worst_cases,
    "peers": measure_peers,
    "largest": measure_largest,
    "accuracy": measure_classify,
    "review": measure_review,
    "social": measure_social,
    "errors": measure_error_rates,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    for name in arguments.parts or PARTS:
        print(f"## {name}, seed {arguments.seed}\n", flush=True)
        with tempfile.TemporaryDirectory() as temporary_directory:
            PARTS[name](Path(temporary_directory), arguments.seed)
