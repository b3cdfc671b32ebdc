"""Run a study from Python."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ethomine.core.errors import ErrorCode, EthomineError
from ethomine.core.paths import find_study
from ethomine.storage.results import Results, open_results
from ethomine.workflow.results_directory import choose_default_directory

MAX_ERROR_LINES = 30


def run(
    study: str | Path,
    out: str | Path | None = None,
    *,
    cores: int | str = "all",
    options: Sequence[str] = (),
    quiet: bool = False,
) -> Results:
    r"""Run a study as ``ethomine run`` does, and open its results.

    Parameters
    ----------
    study
        A study file, or the name of a bundled study such as ``"demo"``.
    out
        The results directory. By default ``results`` beside the study.
    options
        Passed on to Snakemake.
    quiet
        Print no progress.

    Raises
    ------
    EthomineError
        If the study is not valid, or a step fails. What did finish is in the results directory.

    Examples
    --------
    >>> import ethomine, tempfile, pathlib
    >>> directory = pathlib.Path(tempfile.mkdtemp())
    >>> _ = (directory / "acts.csv").write_text("time,animal,behaviour\n0,Rex,sit\n4,Rex,bark\n")
    >>> _ = (directory / "study.yaml").write_text("data: {dogs: {kind: events, files: acts.csv}}")
    >>> results = ethomine.run(directory / "study.yaml", quiet=True)
    >>> results["dogs"]["clean"].behaviour.tolist()
    ['sit', 'bark']
    >>> ethomine.open_results(directory / "results").report.name
    'report.html'
    """
    path = find_study(study).resolve()
    directory = Path(out).resolve() if out else choose_default_directory(path)
    # Snakemake changes the working directory and the signal handlers, so it needs its own process.
    command = [
        sys.executable,
        "-m",
        "ethomine",
        "run",
        path,
        f"--out={directory}",
        f"--cores={cores}",
    ]
    messages = []
    with subprocess.Popen(
        [*map(str, command), *options], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        for line in process.stdout or ():
            if not quiet:
                print(line, end="", flush=True)
            messages += [] if line.startswith("[") else [line]
    if process.returncode:
        raise EthomineError(
            "".join(messages[:MAX_ERROR_LINES]).strip().removeprefix("Error: "),
            ErrorCode.JOB_FAILED,
        )
    return open_results(directory)
