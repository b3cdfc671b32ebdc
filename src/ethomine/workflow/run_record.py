"""The record of a run, from which the report and ``run.json`` are made."""

from typing import Any

from pydantic import BaseModel

from ethomine.datasets import catalogue
from ethomine.workflow.plan import StudyPlan


def describe_run(plan: StudyPlan) -> dict[str, Any]:
    """Return the study's title, seed, sections, settings and raw files, as JSON values."""
    public_datasets = {
        pattern.removeprefix("catalogue:").split("/")[0]
        for pattern in plan.files_by_pattern
        if pattern.startswith("catalogue:")
    }
    origin_patterns = {
        name: plan.select_files(plan.study.get_origin(name)) for name in plan.configs
    }
    return {
        "title": plan.title,
        "seed": plan.study.seed,
        "sections": plan.list_sections(),
        "settings": {name: _list_settings(config) for name, config in plan.configs.items()},
        "simulated": [
            name
            for name, patterns in origin_patterns.items()
            if any(pattern.startswith("simulate:") for pattern in patterns)
        ],
        "credits": {name: catalogue.get_credit(name) for name in sorted(public_datasets)},
        "files": [
            {"name": file.name, "path": str(file.path), "version": file.version}
            for file in sorted(plan.list_files(), key=lambda file: file.name)
        ],
    }


def _list_settings(config: BaseModel) -> list[dict[str, Any]]:
    """List each key that has a value, and whether that value is the default."""
    return [
        {"key": key, "value": value, "default": key not in config.model_fields_set}
        for key, value in config.model_dump(mode="json", exclude_none=True).items()
        if value not in ([], {})
    ]
