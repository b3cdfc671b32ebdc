"""Render the blocks of a draft study as commented YAML."""

import textwrap
from typing import Any

import yaml

from ethomine.config.proposal import DraftBlock

LINE_WIDTH = 100
TO_DO_MARKER = "TO DO"


def render_block(block: DraftBlock) -> list[str]:
    """Return the lines of `block`, indented for `data` or `analyses`."""
    lines = [line for text in block.description for line in render_comment(text, "  ")]
    if block.is_disabled:
        return [*lines, f"  # {_render_value({block.name: block.keys})[1:-1]}"]
    lines.append(f"  {_render_value(block.name)}:")
    for key, value in (block.keys | block.suggestions).items():
        line = f"    {'' if key in block.keys else '# '}{key}: {_render_value(value)}"
        comment = _replace_unprintable(block.comments.get(key, ""))
        if len(line) > LINE_WIDTH and isinstance(value, list) and key in block.keys:
            lines += [*render_comment(comment, "    "), f"    {key}:"]
            lines += [f"      - {_render_value(item)}" for item in value]
        elif len(line) + len(comment) + 4 > LINE_WIDTH:
            lines += [*render_comment(comment, "    "), line]
        else:
            lines.append(f"{line}  # {comment}" if comment else line)
    return lines


def render_comment(text: str, indent: str = "") -> list[str]:
    """Wrap `text` as comment lines."""
    prefix = f"{indent}# "
    lines = textwrap.wrap(
        _replace_unprintable(text), LINE_WIDTH - len(prefix), break_on_hyphens=False
    )
    return [prefix + line for line in lines]


def _replace_unprintable(text: str) -> str:
    """Keep text from the user's files on one line, so that it cannot escape its comment."""
    return "".join(character if character.isprintable() else " " for character in text)


class _SingleLineDumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = None if data.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_SingleLineDumper.add_representer(str, _SingleLineDumper.represent_str)


def _render_value(value: Any) -> str:
    """Render `value` on one line, in YAML's flow style.

    >>> _render_value({"files": "*.csv", "header": ["a", "no"]})
    "{files: '*.csv', header: [a, 'no']}"
    """
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 2**30}
    text = yaml.dump([value], Dumper=_SingleLineDumper, default_flow_style=True, **options)
    return text.strip()[1:-1]
