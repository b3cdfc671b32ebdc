"""Load a study file. Every way of starting the workflow uses this loader."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ethomine.config.base import UNKNOWN_KEYS_ERROR
from ethomine.config.dataset import Dataset
from ethomine.config.study import BaseStudy
from ethomine.core.errors import ErrorCode, EthomineError, Problem, suggest_closest_name

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 20

type KeyPath = tuple[str | int, ...]


def load_study_file[S: BaseStudy](path: Path, model: type[S], methods: Collection[str]) -> S:
    """Parse `path` and validate it as `model`. The error lists every problem with its line."""
    parser = _StudyParser(path)
    try:
        return model.model_validate(parser.parse_file())
    except ValidationError as error:
        problems = (p for details in error.errors() for p in parser.convert_error(details, methods))
        raise EthomineError.from_problems(dict.fromkeys(problems)) from None


class _StudyParser:
    """Parses YAML with every scalar kept as a string, and records the line of each key."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[KeyPath, int] = {}
        self.value_count = 0

    def parse_file(self) -> Any:
        code, line = ErrorCode.UNREADABLE_FILE, None
        try:
            if self.path.stat().st_size > MAX_BYTES:
                message = f"is over {MAX_BYTES:,} bytes: is it a study file?"
                raise EthomineError(message, ErrorCode.LIMIT_EXCEEDED, file=self.path)
            root = yaml.compose(self.path.read_bytes(), yaml.SafeLoader)
        except OSError as error:
            message = f"the study cannot be read: {error.strerror}."
            code = ErrorCode.MISSING_FILE if isinstance(error, FileNotFoundError) else code
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            message = (
                f"this is not valid YAML ({error.problem}). Indent with spaces, and put quotes "
                "around a value that starts with * or contains a colon."
            )
        except yaml.YAMLError:
            message = "is not text in UTF-8. Save it as UTF-8."
        except RecursionError:
            message, code = f"nests more than {MAX_DEPTH} levels deep.", ErrorCode.LIMIT_EXCEEDED
        else:
            if isinstance(root, yaml.MappingNode):
                return self._parse_node(root, ())
            message, code = "is not a study: it needs the key `data`.", ErrorCode.INVALID_STUDY
        raise EthomineError(message, code, file=self.path, line=line)

    def _parse_node(self, node: yaml.Node, key_path: KeyPath) -> Any:
        self.value_count += 1
        if self.value_count > MAX_VALUES or len(key_path) > MAX_DEPTH:
            message = f"expands to more than {MAX_VALUES:,} values or {MAX_DEPTH} levels."
            raise EthomineError(message, ErrorCode.LIMIT_EXCEEDED, file=self.path)
        self.lines.setdefault(key_path, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._parse_node(item, (*key_path, i)) for i, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        block: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            line, is_scalar = key.start_mark.line + 1, isinstance(key, yaml.ScalarNode)
            if not is_scalar or key.value in block:
                message = f"{key.value!r} is given twice." if is_scalar else "a key must be text."
                raise EthomineError(message, ErrorCode.INVALID_STUDY, file=self.path, line=line)
            self.lines[*key_path, key.value] = line
            if key.tag.endswith(":merge") and isinstance(value, yaml.MappingNode):
                merged |= self._parse_node(value, (*key_path, key.value))
            elif not value.tag.endswith(":null"):  # A key with no value keeps its default.
                block[key.value] = self._parse_node(value, (*key_path, key.value))
        return merged | block

    def convert_error(self, error: ErrorDetails, methods: Collection[str]) -> Iterator[Problem]:
        """Yield the problems that one Pydantic `error` stands for."""
        location, context = error["loc"], error.get("ctx", {})
        message, code = error["msg"].removeprefix("Value error, "), ErrorCode.INVALID_STUDY
        if error["type"] == UNKNOWN_KEYS_ERROR:
            key_path = self._resolve_key_path(location)
            for key, message in context["messages"].items():
                if len(key_path) == 2 and key_path[0] == "analyses" and key in Dataset.model_fields:
                    message = f"`{key}` is a key of a data set, not of an analysis: move it there"
                yield self._create_problem(code, message, (*location, key))
            return
        match error["type"]:
            case "missing":
                message = f"the key `{location[-1]}` is required"
            case "union_tag_not_found":
                message = f"the key `method` is required. {suggest_closest_name('', methods)}"
            case "union_tag_invalid":
                method, code = context["tag"], ErrorCode.UNKNOWN_NAME
                message = f"unknown method {method!r}. {suggest_closest_name(method, methods)}"
                location = (*location, "method")
            case "model_type" | "dict_type" | "model_attributes_type":
                message = f"expected keys with values, not {error['input']!r}"
            case "value_error" if isinstance(context["error"], EthomineError):
                for problem in context["error"].problems:
                    parts = (*location, *(problem.key or "").split("."))
                    yield self._create_problem(problem.code, problem.message, parts)
                return
            case "value_error":
                pass
            case _:
                message = f"{message[0].lower()}{message[1:]}, not {error['input']!r}"
        yield self._create_problem(code, message, location)

    def _resolve_key_path(self, location: Iterable[str | int]) -> KeyPath:
        """Drop the parts of `location` that the file lacks, such as names of union members."""
        key_path: KeyPath = ()
        for part in location:
            if (*key_path, part) in self.lines:
                key_path = (*key_path, part)
        return key_path

    def _create_problem(self, code: ErrorCode, message: str, location: KeyPath) -> Problem:
        if not (key_path := self._resolve_key_path(location)):
            return Problem(code, message, file=str(self.path))
        parts = list(map(str, key_path))
        key = ".".join(parts[2:] or parts)
        message = f"{'.'.join(parts)}: {message}"
        return Problem(code, message, key, str(self.path), self.lines[key_path])
