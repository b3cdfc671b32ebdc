"""Replace a run's outputs without losing a user's file or the last complete results.

Paths are relative to the results directory, which is the working directory.
"""

import json
import shutil
from collections.abc import Collection
from pathlib import Path

from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.core.paths import (
    BACKUP_DIRECTORY,
    OUTPUT_MANIFEST,
    REPORT_FILE,
    RUN_RECORD_FILE,
    STATE_DIRECTORY,
)
from ethomine.workflow.results_directory import IGNORED_NAMES


def remove_output(path: Path) -> None:
    """Delete a file or a directory, if it exists."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _get_listing_path(output: Path) -> Path:
    """Return where the contents of `output` are listed: outside it, to survive its deletion."""
    return STATE_DIRECTORY / "contents" / f"{output}.txt"


def publish_output(staged: Path, output: Path) -> None:
    """Rename `staged` to `output`. For a directory, first record the names that it holds."""
    remove_output(output)
    if staged.is_dir():
        listing = staged.with_name(f"{staged.name}.contents")
        listing.write_text("\n".join(sorted(path.name for path in staged.iterdir())), "utf-8")
        _get_listing_path(output).parent.mkdir(parents=True, exist_ok=True)
        listing.replace(_get_listing_path(output))
    staged.rename(output)


def reject_user_files(output: Path) -> None:
    """Raise if the directory `output` holds files that `publish_output` did not put there."""
    listing = _get_listing_path(output)
    published = listing.read_text("utf-8").split("\n") if listing.is_file() else []
    if added := sorted({path.name for path in output.glob("*")} - {*published, *IGNORED_NAMES}):
        raise EthomineError(
            f"This run would replace {output.absolute()}, which holds files that ethomine did not "
            f"make ({format_name_list(added, 3)}). Move them out of it, and run again.",
            ErrorCode.UNUSABLE_RESULTS_DIRECTORY,
        )


def remove_obsolete_outputs(planned: Collection[Path], staging: Path) -> None:
    """Delete the files that an earlier run wrote beside the `planned` outputs, and list those.

    Examples are the tables of a comparison that has left the study, and the numbered parts of a
    larger recording. The directory of an analysis that has left the study is kept.
    """
    previous = json.loads(OUTPUT_MANIFEST.read_bytes()) if OUTPUT_MANIFEST.is_file() else []
    directories = {parent for path in planned for parent in path.parents} - {Path(), Path("data")}
    for path in set(map(Path, previous)).difference(planned):
        if path.is_file() and directories.intersection(path.parents):
            path.unlink()
    manifest = staging / OUTPUT_MANIFEST.name
    manifest.write_text(json.dumps(sorted(path.as_posix() for path in planned)), "utf-8")
    manifest.replace(OUTPUT_MANIFEST)


def _link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        Path(target).hardlink_to(source)
    except OSError:  # FAT and some network file systems have no hard links.
        shutil.copy2(source, target)


def back_up_results(staging: Path) -> None:
    """Keep the last complete results in `BACKUP_DIRECTORY`, and mark the current ones incomplete.

    Outputs are replaced by renaming and never changed in place, so hard links are enough. Without
    a run record the last run did not finish, and the backup that it made stays.
    """
    if not RUN_RECORD_FILE.is_file():
        return
    backup = staging / BACKUP_DIRECTORY
    backup.mkdir()
    for section in map(Path, json.loads(RUN_RECORD_FILE.read_bytes())["sections"].values()):
        if section.parent.is_dir():
            shutil.copytree(section.parent, backup / section.parent, True, None, _link_or_copy)
    for path in filter(Path.is_file, [REPORT_FILE, RUN_RECORD_FILE]):
        _link_or_copy(path, backup / path)
    remove_output(BACKUP_DIRECTORY)
    backup.rename(BACKUP_DIRECTORY)
    RUN_RECORD_FILE.unlink()
