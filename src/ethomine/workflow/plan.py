"""What the rules ask about a study: names, inputs and settings, all known before any job runs."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ethomine.core.errors import EthomineError, Problem
from ethomine.datasets import catalogue
from ethomine.datasets.sources import SourceFile, find_files, merge_file_lists
from ethomine.workflow.checksums import ChecksumCache
from ethomine.workflow.fingerprints import hash_file_versions
from ethomine.workflow.job_settings import JobSettings
from ethomine.workflow.results_directory import (
    HISTORY_MARKER,
    choose_default_directory,
    get_study_name,
)
from ethomine.workflow.study import load_study

type InputFunction = Callable[[Any], Any]


class StudyPlan:
    """A valid study, with its files found and its results directory chosen.

    A job belongs to the analysis or data set that its ``analysis`` or ``dataset`` wildcard names.
    Unless `strict`, patterns that match no file are only listed in `problems`.
    """

    def __init__(self, path: Path, results: Path | None = None, *, strict: bool = True) -> None:
        self.study = study = load_study(path)
        self.path = path.resolve()
        self.title = study.title or get_study_name(self.path)
        self.results = (results or choose_default_directory(self.path)).resolve()
        self.configs: dict[str, Any] = {**study.data, **study.analyses, **study.papers.selected}
        self.files_by_pattern: dict[str, list[SourceFile]] = {}
        self.problems: list[Problem] = []
        for name, config in self.configs.items():
            for key, patterns in config.get_file_patterns().items():
                for pattern in patterns:
                    self.files_by_pattern[pattern] = self._find_files(pattern, name, key, path)
        if strict and self.problems:
            raise EthomineError.from_problems(self.problems)

    def _find_files(self, pattern: str, name: str, key: str, path: Path) -> list[SourceFile]:
        try:
            return find_files(pattern, self.path.parent, self.results)
        except EthomineError as error:
            message = f"{'data' if name in self.study.data else 'analyses'}.{name}.{key}: {error}"
            self.problems.append(Problem(error.problems[0].code, message, key, str(path)))
            return []

    def attach_checksums(self, cache: ChecksumCache, *, verify: bool) -> None:
        """Make each of the user's files' `version` its SHA-256, as that of public files is."""
        checksums = cache.compute_checksums(
            (file.path for file in self.list_files() if not file.prerequisite), verify=verify
        )
        self.files_by_pattern = {
            pattern: [replace(f, version=checksums.get(f.path, f.version)) for f in files]
            for pattern, files in self.files_by_pattern.items()
        }

    def list_files(self, name: str | None = None, keys: Collection[str] = ()) -> list[SourceFile]:
        """List each file once: those of `select_files`, or without `name` the whole study's."""
        groups = (self.select_files(name, keys) if name else self.files_by_pattern).values()
        return merge_file_lists(groups)

    def select_files(self, name: str, keys: Collection[str] = ()) -> dict[str, list[SourceFile]]:
        """Map each pattern under `keys` (or any key) of a data set or analysis to its files."""
        return {
            pattern: self.files_by_pattern[pattern]
            for key, patterns in self.configs[name].get_file_patterns().items()
            if not keys or key in keys
            for pattern in patterns
        }

    def get_config(self, wildcards: Any) -> Any:
        """Return the study keys of the job's analysis or data set."""
        return self.configs[_get_owner(wildcards)]

    def match_analyses(self, method: str) -> str:
        """Return the wildcard constraint that matches the analyses of one `method`."""
        analyses = self.study.analyses
        return build_name_pattern(name for name in analyses if analyses[name].method == method)

    def select_settings(self, *keys: str) -> InputFunction:
        """Give a rule these study `keys` (or all), the files that they name, and the seed."""

        def build_settings(wildcards: Any) -> JobSettings:
            name, config = _get_owner(wildcards), self.get_config(wildcards)
            files = self.select_files(name, keys)
            files_hash = hash_file_versions(self.list_files(name, keys))
            return JobSettings(config, keys or [*vars(config)], self.study.seed, files, files_hash)

        return build_settings

    def require_sources(self, *keys: str) -> InputFunction:
        """Make a rule depend on the public and simulated files that `keys` (or any key) name."""

        def list_sources(wildcards: Any) -> list[str]:
            files = self.list_files(_get_owner(wildcards), keys)
            return [
                str(HISTORY_MARKER),
                *sorted({file.prerequisite for file in files if file.prerequisite}),
            ]

        return list_sources

    def get_table_path(self, name: str) -> str:
        """Return the path of a data set's clean table, or of an analysis's events."""
        return f"data/{name}/clean.parquet" if name in self.study.data else f"{name}/events.parquet"

    def require_table(self, key: str = "data") -> InputFunction:
        """Give a rule the table that its analysis names under `key`, or nothing if it is unset."""

        def find_table(wildcards: Any) -> str | list[str]:
            source = self.get_config(wildcards).get_sources().get(key)
            return self.get_table_path(source[0]) if source else []

        return find_table

    def get_animals_path(self, wildcards: Any) -> str:
        """Give a rule the animals of the data set at the head of its analysis's chain."""
        return f"data/{self.study.get_origin(wildcards.analysis)}/animals.parquet"

    def count_raw_bytes(self, name: str) -> int:
        """Return the size of the raw files behind a data set or analysis."""
        return sum(file.size for file in self.list_files(self.study.get_origin(name), ["files"]))

    def count_data_threads(self, wildcards: Any) -> int:
        """Give a rule a thread for each 20 MB of the raw files behind it, up to four."""
        return min(1 + self.count_raw_bytes(_get_owner(wildcards)) // 20_000_000, 4)

    def count_jobs(self, wildcards: Any, single_job_mb: int, mb_per_pair: int, limit: int) -> int:
        """Return one job under `single_job_mb` of raw files, else two a `mb_per_pair`."""
        megabytes = self.count_raw_bytes(wildcards.analysis) // 1_000_000
        return 1 if megabytes < single_job_mb else min(limit, 2 + 2 * (megabytes // mb_per_pair))

    def list_public_files(self, dataset: str) -> list[catalogue.CatalogueEntry]:
        """List the files of the public `dataset` that the study uses."""
        entries = {
            entry
            for pattern in self.files_by_pattern
            if pattern.startswith(f"catalogue:{dataset}/")
            for entry in catalogue.find_entries(pattern.removeprefix("catalogue:"))
        }
        return sorted(entries, key=lambda entry: entry.name)

    def list_sections(self) -> dict[str, str]:
        """Map each analysis and data set to its section of the report, in the report's order."""
        if papers := self.study.papers.selected:
            return {name: f"{name}/section.json" for name in papers}
        return {name: f"{name}/section.json" for name in self.study.analyses} | {
            name: f"data/{name}/section.json" for name in self.study.data
        }


def _get_owner(wildcards: Any) -> str:
    return wildcards.get("analysis") or wildcards.dataset


def build_name_pattern(names: Iterable[str]) -> str:
    """Return a wildcard constraint that matches exactly `names`."""
    return "|".join(map(re.escape, names)) or "(?!)"
