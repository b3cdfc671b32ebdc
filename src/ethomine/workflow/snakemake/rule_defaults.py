"""The directives that every script rule shares, so that a rule states only what is its own.

Snakemake's own ``use rule`` cannot replace a rule's script, so this wraps the method that registers
a rule, and applies the same decorators that the directives compile to.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.io import get_wildcard_names

from ethomine.analyses.registry import ANALYSES
from ethomine.core.paths import WORKFLOW_ROOT
from ethomine.workflow.fingerprints import hash_source_modules
from ethomine.workflow.plan import StudyPlan
from ethomine.workflow.resources import DEFAULT_MEMORY, DEFAULT_RUNTIME

_OWNER_WILDCARDS = ("analysis", "dataset")


def install_rule_defaults(workflow: Any, plan: StudyPlan) -> None:
    """Give each script rule that is declared from now on these directives, unless it has them.

    - ``log``: ``logs/OWNER/RULE.log``, with any further wildcards appended.
    - ``conda``: ``envs/ethomine.yaml``.
    - ``resources``: `DEFAULT_MEMORY` and `DEFAULT_RUNTIME`.
    - ``wildcard_constraints``: for a script in ``scripts/METHOD``, that method's analyses.
    - ``params.code``: the hash of the modules that its script imports.
    """
    declare_rule = workflow.rule

    def declare_with_defaults(name: str, **location: Any) -> Callable[[Any], Any]:
        register_rule = declare_rule(name, **location)
        return lambda rule: register_rule(_apply_defaults(workflow, plan, name, rule))

    workflow.rule = declare_with_defaults


def _apply_defaults(workflow: Any, plan: StudyPlan, name: str, rule: Any) -> Any:
    if not rule.script:
        return rule
    script = Path(WORKFLOW_ROOT, "rules", rule.script).resolve()
    if not rule.log:
        workflow.log(_build_log_path(name, rule))(rule)
    workflow.conda(str(WORKFLOW_ROOT / "envs" / "ethomine.yaml"))(rule)
    defaults: dict[str, dict[str, Any]] = {
        "resources": {"mem_mb": DEFAULT_MEMORY, "runtime": DEFAULT_RUNTIME},
        "params": {"code": lambda wildcards: hash_source_modules(script)},
    }
    if (method := script.parent.name) in ANALYSES:
        defaults["wildcard_constraints"] = {"analysis": plan.match_analyses(method)}
    for directive, values in defaults.items():
        positional, named = getattr(rule, directive) or ((), {})
        setattr(rule, directive, (positional, values | named))
    return rule


def _build_log_path(name: str, rule: Any) -> str:
    first_output = [*rule.output.paths, *rule.output.kwpaths.values()][0]
    wildcards = sorted(get_wildcard_names(first_output))
    owner = "".join(f"{{{wildcard}}}/" for wildcard in wildcards if wildcard in _OWNER_WILDCARDS)
    suffix = "".join(
        f"_{{{wildcard}}}" for wildcard in wildcards if wildcard not in _OWNER_WILDCARDS
    )
    return f"logs/{owner}{name}{suffix}.log"
