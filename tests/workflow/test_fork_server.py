"""Scripts that start from a warm interpreter behave as if each had its own."""

import ast
import json
import os
import signal
import sys

import pytest

from ethomine.core.paths import WORKFLOW_ROOT
from ethomine.workflow.fork_server import ForkServerClient

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux starts jobs warm")


@pytest.fixture
def run_script(tmp_path):
    client = ForkServerClient()

    def run_script(code):
        script, result = tmp_path / "script.py", tmp_path / "result.json"
        save_result = f"pathlib.Path({str(result)!r}).write_text(json.dumps(result))"
        script.write_text(f"import json, os, pathlib\n{code}\n{save_result}")
        return json.loads(result.read_text()) if client.run_script(script) else None

    yield run_script
    client.stop_server()


def test_jobs_share_imports_but_no_state(run_script):
    code = "import colorsys; result = os.getppid(), hasattr(colorsys, 'x'); colorsys.x = 1"
    first, second = (run_script(f"from colorsys import ONE_THIRD\n{code}") for _ in range(2))
    assert first == second
    assert not second[1]


def test_libraries_start_no_threads_of_their_own(run_script):
    code = "from numpy import ones\nones((500, 500)) @ ones((500, 500))\n"
    assert run_script(code + "result = len(os.listdir('/proc/self/task'))") == 1


def test_the_forking_process_has_one_thread_after_the_imports_of_every_script(run_script):
    imports = [
        ast.unparse(statement)
        for script in WORKFLOW_ROOT.glob("scripts/**/*.py")
        for statement in ast.parse(script.read_bytes()).body
        if isinstance(statement, ast.Import | ast.ImportFrom)
    ]
    assert len(imports) > 50
    code = "result = len(os.listdir(f'/proc/{os.getppid()}/task'))"
    assert run_script("\n".join([*imports, code])) == 1


@pytest.mark.parametrize("code", ["raise SystemExit('why')", "1 / 0", "os.kill(os.getpid(), 9)"])
def test_a_job_that_dies_fails_alone(run_script, code):
    assert run_script(f"result = 1\n{code}") is None
    assert run_script("print('0'); result = 1") == 1


def test_a_server_that_has_died_is_replaced(run_script):
    server_pid = run_script("result = os.getppid()")
    os.kill(server_pid, signal.SIGKILL)
    os.waitid(os.P_PID, server_pid, os.WEXITED | os.WNOWAIT)
    assert run_script("result = os.getppid()") not in (None, server_pid)
