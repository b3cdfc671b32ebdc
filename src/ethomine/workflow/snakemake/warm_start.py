"""Start Snakemake's scripts through the fork server.

Snakemake has no setting for this, so we replace the one method that starts a script.
"""

import subprocess
from pathlib import Path
from typing import Any

from snakemake.script import PythonScript

from ethomine.core.paths import WORKFLOW_ROOT
from ethomine.workflow.fork_server import FORK_SERVER, IS_SUPPORTED


def install_warm_start(workflow: Any) -> None:
    """Run local jobs warm, and start to import for those that the `workflow` will run."""
    if not IS_SUPPORTED or workflow.deployment_settings.deployment_method:
        return
    PythonScript.execute_script = _execute_warm
    jobs = (job for level in workflow.dag.toposorted() for job in level)
    rules = (job.rule for job in jobs if workflow.dag.needrun(job) and job.is_local)
    scripts = dict.fromkeys(rule.script for rule in rules if rule.script)
    FORK_SERVER.preload_scripts(WORKFLOW_ROOT / "rules" / script for script in scripts)


def _execute_warm(self: Any, fname: str, edit: bool = False) -> None:
    if not FORK_SERVER.run_script(Path(fname)):
        raise subprocess.CalledProcessError(1, fname)
