"""Paths of the workflow, the bundled studies, and the fixed files of a results directory."""

from pathlib import Path

from ethomine.core.errors import ErrorCode, EthomineError, suggest_closest_name

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]

# A wheel carries them inside the package; a clone has them at its top level.
WORKFLOW_ROOT = (
    PACKAGE_DIRECTORY / "bundled"
    if (PACKAGE_DIRECTORY / "bundled").is_dir()
    else PACKAGE_DIRECTORY.parents[1]
)
STUDIES_DIRECTORY = WORKFLOW_ROOT / "config"
DEMO_STUDY = STUDIES_DIRECTORY / "config.yaml"
PAPERS_STUDY = STUDIES_DIRECTORY / "papers.yaml"
RESOURCES_DIRECTORY = WORKFLOW_ROOT / "resources"

# Relative to a results directory:
REPORT_FILE, RUN_RECORD_FILE = Path("report.html"), Path("run.json")
STATE_DIRECTORY = Path(".ethomine")
OUTPUT_MANIFEST = STATE_DIRECTORY / "outputs.json"
BACKUP_DIRECTORY = Path("last-complete.old")
"""The last complete results, while a rerun is unfinished. No analysis's name can contain a dot."""


def find_study(name: str | Path) -> Path:
    """Return the study file `name`, or else the bundled study of that name."""
    bundled = {
        path.stem: path for path in STUDIES_DIRECTORY.glob("*.yaml") if path != DEMO_STUDY
    } | {"demo": DEMO_STUDY}
    if Path(name).is_file():
        return Path(name)
    if str(name) in bundled:
        return bundled[str(name)]
    hint = suggest_closest_name(
        str(name), [*map(str, Path(name).parent.glob("*.y*ml")), *sorted(bundled)]
    )
    raise EthomineError(
        f"There is no study file or bundled study {str(name)!r}. {hint}", ErrorCode.MISSING_FILE
    )
