"""End a run's jobs when the run ends, even if it is killed.

Every job inherits `RUN_ID_VARIABLE`. The supervisor is a separate process that blocks on a pipe
from the run, which the operating system closes when the run dies.
"""

import atexit
import os
import subprocess
import sys
from contextlib import suppress

RUN_ID_VARIABLE = "ETHOMINE_RUN_ID"


def kill_local_jobs(run_id: str) -> None:
    """Kill every process on this machine that the run `run_id` started."""
    import psutil

    for _ in range(2):  # A fork server may start a job during the first pass.
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                is_job = process.environ().get(RUN_ID_VARIABLE) == run_id
                if is_job and process.pid != os.getpid():
                    process.kill()


def start_supervisor(run_id: str, slurm_job_name: str | None) -> None:
    """Start the supervisor of this process. It also cancels the Slurm jobs of that name.

    It does so on every exit, since Snakemake misses a job that it was just submitting.
    """
    supervisor = subprocess.Popen(
        [sys.executable, "-P", __file__, run_id, slurm_job_name or ""],
        env={name: value for name, value in os.environ.items() if name != RUN_ID_VARIABLE},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Signals to the run's process group must not reach it.
    )
    atexit.register(supervisor.communicate, None if slurm_job_name else b"no job is left")


if __name__ == "__main__" and not sys.stdin.read():
    kill_local_jobs(sys.argv[1])
    if sys.argv[2]:
        subprocess.run(["scancel", "--name", sys.argv[2]], check=False)
