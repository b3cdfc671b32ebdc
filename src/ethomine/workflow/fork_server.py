"""A process that runs each requested script in a fork of itself, with its imports already done.

Most jobs work for a fraction of a second, and would spend over a second on imports first. While no
request waits, the server imports for the scripts that will follow. It exits when its socket closes.
"""

import ast
import atexit
import gc
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

# A fork is only safe in a process with one thread. Jobs spend their threads on parts of their work,
# so no library needs a pool, and Arrow's jemalloc must not start its background thread on import.
_SINGLE_THREADED = {"JE_ARROW_MALLOC_CONF": "background_thread:false"} | {
    f"{library}_NUM_THREADS": "1"
    for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")
}
_MAX_REQUEST_BYTES = 65_536
_SUCCESS = b"0"

IS_SUPPORTED = sys.platform == "linux"
"""The system libraries of macOS are not fork-safe."""


class ForkServerClient:
    """Starts the server on first use, and again if it has died. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._server: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        atexit.register(self.stop_server)

    def preload_scripts(self, scripts: Iterable[Path]) -> None:
        """Have the server import for `scripts`, in this order, whenever it is idle."""
        for script in scripts:
            self._send_request(script, [])

    def run_script(self, script: Path) -> bool:
        """Run `script` in the current working directory, and return whether it succeeded."""
        reader, writer = os.pipe()
        with os.fdopen(reader, "rb") as reply:
            with os.fdopen(writer, "wb"):
                self._send_request(script, [writer])
            return reply.read() == _SUCCESS

    def stop_server(self) -> None:
        """Kill the server, if it is running."""
        if self._server:
            (process, connection), self._server = self._server, None
            connection.close()
            process.kill()
            process.wait()

    def _send_request(self, script: Path, descriptors: list[int]) -> None:
        request = json.dumps([str(script), str(Path.cwd())]).encode()
        with self._lock:
            if self._server is None or self._server[0].poll() is not None:
                self.stop_server()
                client, server = socket.socketpair(type=socket.SOCK_SEQPACKET)
                with server:
                    command = [sys.executable, "-P", "-m", __name__]
                    environment = os.environ | _SINGLE_THREADED
                    self._server = (
                        subprocess.Popen(command, env=environment, stdin=server.fileno()),
                        client,
                    )
            socket.send_fds(self._server[1], [request], descriptors)


FORK_SERVER = ForkServerClient()


def list_imports(script: Path) -> list[str]:
    """List the modules that `script` imports at its top level."""
    names = []
    for statement in ast.parse(script.read_bytes()).body:
        if isinstance(statement, ast.ImportFrom) and statement.module:
            names.append(statement.module)
        elif isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
    return names


def _preload_module(name: str) -> None:
    had_numba = "numba" in sys.modules
    with suppress(Exception):  # The script will fail in the same way, and report it.
        import_module(name)
    if not had_numba and "numba" in sys.modules:
        sys.modules["numba"].njit(lambda: 0)()  # The first kernel makes numba import its compiler.


def _run_job(script: str, directory: str, reply: int) -> NoReturn:
    """Run `script` in this forked process. A job that is killed closes `reply` without writing."""
    try:
        os.set_inheritable(reply, False)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.chdir(directory)
        gc.enable()
        runpy.run_path(script, run_name="__main__")
        sys.stdout.flush()
        os.write(reply, _SUCCESS)
    except SystemExit as error:
        print(error.code, file=sys.stderr)
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    finally:
        os._exit(0)


def serve_requests() -> None:
    """Serve the socket on standard input. A request without a descriptor only asks to preload."""
    # Exit without a traceback on Ctrl-C, unless the run ignores it.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then reaps finished jobs.
    gc.disable()
    connection, pending = socket.socket(fileno=0), deque[str]()
    while True:
        if pending and not select.select([connection], [], [], 0)[0]:
            _preload_module(pending.popleft())
            continue
        request, descriptors, _, _ = socket.recv_fds(connection, _MAX_REQUEST_BYTES, 1)
        if not request:
            os._exit(0)
        script, directory = json.loads(request)
        if not descriptors:
            pending += list_imports(Path(script))
            continue
        for name in list_imports(Path(script)):
            _preload_module(name)
        gc.freeze()  # Or the job's first collection would touch, and so copy, every page.
        if not os.fork():
            _run_job(script, directory, descriptors[0])
        os.close(descriptors[0])


if __name__ == "__main__":
    serve_requests()
