"""The reference page of the study file, made from its model.

``python -m ethomine.workflow.study_reference > docs/study-file.md`` writes it again.
"""

import inspect
from collections.abc import Iterator
from itertools import chain
from typing import Any, get_args

import yaml
from pydantic_core import to_jsonable_python

from ethomine.config.base import ConfigModel
from ethomine.workflow.study import Study

INTRODUCTION = """\
# The study file

<!-- Made from the model: python -m ethomine.workflow.study_reference > docs/study-file.md -->

A study is one YAML file. Paths in it are relative to it, and may also be `catalogue:FOLDER/GLOB`
for a public data set or `simulate:NAME` for a simulation. Quantities carry units, as in `90 s`,
`3 km` or `15 km/h`. Values stay as typed, so `007` is not `7`. An unknown key is an error. The
report lists every default that was used.

A study file may be up to 1 MB, 100,000 values and 20 levels deep.
"""


def _find_models(annotation: Any) -> Iterator[type[ConfigModel]]:
    if isinstance(annotation, type) and issubclass(annotation, ConfigModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _find_models(inner)


def _format_cell(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", "\\|")


def _format_table(model: type[ConfigModel]) -> str:
    lines = [f"## {model.__name__}", "", _format_cell(inspect.getdoc(model)), ""]
    lines += ["| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in model.model_fields.items():
        default = "required"
        if not field.is_required():
            value = field.get_default(call_default_factory=True)
            plain = (
                None
                if isinstance(value, ConfigModel)
                else to_jsonable_python(getattr(value, "text", value))
            )
            text = yaml.safe_dump([plain], default_flow_style=True, allow_unicode=True).strip()[
                1:-1
            ]
            default = "" if plain in (None, [], {}) else f"`{text}`"
        inner = dict.fromkeys(child.__name__ for child in _find_models(field.annotation))
        links = (
            f" See {', '.join(f'[{child}](#{child.lower()})' for child in inner)}." if inner else ""
        )
        lines.append(
            f"| `{field.alias or name}` | {default} | {_format_cell(field.description)}{links} |"
        )
    return "\n".join(lines) + "\n"


def list_models(model: type[ConfigModel] = Study) -> list[type[ConfigModel]]:
    """List a model and all those inside it, each once."""
    fields = model.model_fields.values()
    children = (child for field in fields for child in _find_models(field.annotation))
    return list(dict.fromkeys(chain([model], *map(list_models, children))))


def render_reference_page() -> str:
    """Return the page, in Markdown."""
    return "\n".join([INTRODUCTION, *map(_format_table, list_models())])


if __name__ == "__main__":
    print(render_reference_page(), end="")
