"""Render Vega-Lite figures to files, with vl-convert and the V8 engine inside it."""

import json
import re
import resource
from pathlib import Path
from typing import Any

import vl_convert

PRINT_DPI = 300
PIXELS_PER_INCH = 96
V8_ADDRESS_SPACE_BYTES = 80 * 2**30
"""V8 reserves about 65 GiB of address space, and aborts the process if it cannot."""

LIMITED_ADDRESS_SPACE = (
    "Figures could not be rendered, because `ulimit -v` allows less than 80 GB of address space. "
    "The renderer reserves that much without using it. Lift the limit, and run again with "
    "`--forceall`."
)
_PRIVATE_USE = range(0xE000, 0xF900)


def ensure_address_space() -> bool:
    """Raise the soft limit on address space as far as allowed. Return whether V8 can start."""
    _, limit = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    return limit == resource.RLIM_INFINITY or limit >= V8_ADDRESS_SPACE_BYTES


def render_svg(spec: dict[str, Any]) -> str:
    """Return `spec` as SVG.

    Vega shortens labels by UTF-16 code units, which can split an emoji into invalid text. So each
    character beyond U+FFFF is drawn as a private-use character, and then restored.
    """
    text = json.dumps(spec, ensure_ascii=False)
    astral = sorted(set(re.findall("[\U00010000-\U0010ffff]", text)))
    unused = (chr(code) for code in _PRIVATE_USE if chr(code) not in text)
    substitutes = {character: next(unused, "\ufffd") for character in astral}
    svg = vl_convert.vegalite_to_svg(
        text.translate(str.maketrans(substitutes)), allowed_base_urls=[]
    )
    originals = {new: old for old, new in substitutes.items() if new != "\ufffd"}
    return svg.translate(str.maketrans(originals)) if astral else svg


def save_figure(spec: dict[str, Any], directory: Path, name: str) -> None:
    """Write `name`.svg and `name`.png in `directory`."""
    svg = render_svg(spec)
    (directory / f"{name}.svg").write_text(svg, encoding="utf-8")
    # vl-convert counts 72 pixels to the inch, where a browser counts 96.
    png = vl_convert.svg_to_png(svg, scale=72 / PIXELS_PER_INCH, ppi=PRINT_DPI)
    (directory / f"{name}.png").write_bytes(png)
