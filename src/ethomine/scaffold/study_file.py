"""Write a first study file for a set of data files."""

import os
import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ethomine.config.proposal import GUESS_MARKER, DraftBlock
from ethomine.core.errors import ErrorCode, EthomineError, format_name_list
from ethomine.scaffold.dataset_keys import draft_dataset, group_files
from ethomine.scaffold.file_inspection import (
    FileInspector,
    InspectedFile,
    exclude_copies,
    exclude_twins,
)
from ethomine.scaffold.inference import ConfigInference
from ethomine.scaffold.paths import expand_arguments, find_nearby_tables, format_study_path
from ethomine.scaffold.proposals import collect_proposals
from ethomine.scaffold.rendering import TO_DO_MARKER, render_block, render_comment

_UNUSED_REASONS = {
    "table": "a table that is neither data nor a list of these animals",
    "headerless": "a table with no header",
    "empty": "no rows",
    "timeline": "a timeline of other data",
    "setup": "a setup of other data",
}


def write_study(
    files: Sequence[str], out: Path = Path("study.yaml"), kind: str | None = None
) -> str:
    """Inspect `files`, write a study for them, and return the message for the user.

    Parameters
    ----------
    files
        Paths of files or directories, or globs.
    out
        The study to write, which must not exist, or its directory.
    kind
        The kind of the data, if its columns are ambiguous.
    """
    out = out / "study.yaml" if out.is_dir() else out
    if os.path.lexists(out):
        message = f"{out} exists, and is left as it is. Name another with --out."
        raise EthomineError(message, ErrorCode.INVALID_INPUT)
    try:
        paths = expand_arguments(files)
        out.parent.mkdir(parents=True, exist_ok=True)
        text = draft_study(paths, out.parent.resolve(), kind)
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        message, code = f"{error.strerror}.", ErrorCode.UNREADABLE_FILE
        raise EthomineError(message, code, file=error.filename or out) from None
    name = shlex.quote(str(out))
    if f"# {TO_DO_MARKER}:" in text:
        advice = f"It does not run yet: see to each {TO_DO_MARKER}, then try `ethomine check"
    else:
        advice = f"Check each {GUESS_MARKER}, then run" if f"# {GUESS_MARKER}:" in text else "Run"
        advice += " it with `ethomine run"
    return f"{text}\nWrote {out}. {advice} {name}`."


def draft_study(paths: Sequence[Path], directory: Path, kind: str | None = None) -> str:
    """Return the text of a study for the files at `paths`, to be saved in `directory`."""
    inspector = FileInspector(kind)
    files = exclude_twins([file for path in paths for file in inspector.inspect_file(path)])
    files = exclude_copies(files)
    if not (groups := group_files(files)):
        message = "\n".join(["No file holds data:", *_describe_unused_files(files)])
        raise EthomineError(message, ErrorCode.INSUFFICIENT_DATA)
    data_paths = {file.path for group in groups for file in group}
    others = [file for file in files if file.path not in data_paths or file.sheet]
    nearby_paths = [path for path in find_nearby_tables(sorted(data_paths)) if path not in paths]
    others += [file for path in nearby_paths for file in inspector.inspect_file(path)]
    kinds = [group[0].mapping.kind if group[0].mapping else kind or "tracks" for group in groups]
    inferences = []
    for index, (group, group_kind) in enumerate(zip(groups, kinds, strict=True)):
        suffix = f"_{kinds[: index + 1].count(group_kind)}" * (kinds.count(group_kind) > 1)
        block = DraftBlock(group_kind + suffix, {"kind": group_kind})
        inferences.append(draft_dataset(block, group, others, directory))
    unused = [f for f in files if f.path not in data_paths and not _is_referenced(f, inferences)]
    comments = ["Paths are relative to this file. `ethomine check` shows how the files are read."]
    comments += [f"Not used: {text}" for text in _describe_unused_files(unused)[:5]]
    lines = [line for comment in comments for line in render_comment(comment)]
    lines += ["data:", *(line for item in inferences for line in render_block(item.block))]
    if analyses := collect_proposals(inferences):
        lines += ["analyses:", *(line for block in analyses for line in render_block(block))]
    return "\n".join(lines) + "\n"


def _is_referenced(file: InspectedFile, inferences: Sequence[ConfigInference]) -> bool:
    """Test whether `file` is a data set's animal table, timeline or setup."""
    for inference in inferences:
        keys, path = inference.block.keys, format_study_path(file.path, inference.directory)
        animals = keys.get("animals")
        references = animals["files"] if isinstance(animals, dict) else animals, keys.get("phases")
        if path in references or (file.role == "setup" and inference.first_file.format == "ecohab"):
            return True
    return False


def _describe_unused_files(files: Sequence[InspectedFile]) -> list[str]:
    names_by_reason = defaultdict(list)
    for file in files:
        reason = file.reason.rstrip(".") or _UNUSED_REASONS[file.role]
        names_by_reason[reason].append(file.path.name)
    return [f"{format_name_list(names, 3)} ({key})." for key, names in names_by_reason.items()]
