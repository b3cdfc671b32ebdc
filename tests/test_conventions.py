"""Conventions of the source tree that no linter checks."""

import ast
from collections import Counter

from ethomine.core.paths import PACKAGE_DIRECTORY

MODULES = {path: ast.parse(path.read_bytes()) for path in PACKAGE_DIRECTORY.rglob("*.py")}


def test_no_class_name_has_two_meanings():
    nodes = (node for tree in MODULES.values() for node in tree.body)
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_package_has_over_twenty_files():
    assert max(Counter(path.parent for path in MODULES).values()) <= 20


def test_every_error_states_its_code():
    calls = [
        (path, node)
        for path, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "EthomineError"
    ]
    assert len(calls) > 100
    assert [
        f"{path.name}:{call.lineno}"
        for path, call in calls
        if len(call.args) < 2 and "code" not in {keyword.arg for keyword in call.keywords}
    ] == []
