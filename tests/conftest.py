import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import ethomine

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

# A warning in a command or a job fails it, as one in a test does. Unclosed files are reported at
# garbage collection, where they cannot be traced to a library or to ethomine.
os.environ["PYTHONWARNINGS"] = "error,ignore::ResourceWarning"


@pytest.fixture(scope="session")
def real_data():
    """The directory of public data sets."""
    directory = os.environ.get("ETHOMINE_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("needs the public data sets: set ETHOMINE_DATA to their directory")
    return Path(directory).resolve()


@pytest.fixture(scope="session")
def cli():
    """Run the ethomine command as a user does. It must succeed, or with fails=True fail cleanly.

    `limits` are options of the shell's ulimit.
    """

    def run_command(*arguments, fails=False, limits=None, **options):
        limited = ["bash", "-c", f'ulimit {limits} && exec "$@"', "bash"] if limits else []
        process = subprocess.run(
            [*limited, sys.executable, "-m", "ethomine", *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )
        assert (process.returncode != 0) == fails, process.stdout
        assert "Traceback" not in process.stdout, process.stdout
        assert "Warning:" not in process.stdout, process.stdout
        return process.stdout

    return run_command


@pytest.fixture(scope="session")
def demo_results(tmp_path_factory):
    """The results of the demo."""
    return ethomine.run("demo", tmp_path_factory.mktemp("demo"), quiet=True)


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs a browser: install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def open_report(browser):
    """Open a report with all its figures drawn. A console error or a request fails the test."""
    errors, pages = [], []

    def open_page(path, width=1100):
        pages.append(
            page := browser.new_page(viewport={"width": width, "height": 900}, offline=True)
        )
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        local = (path.as_uri(), "blob:", "data:")
        page.on("request", lambda event: event.url.startswith(local) or errors.append(event.url))
        page.goto(path.as_uri())
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.locator("[data-component]:not([data-state=drawn])").first.wait_for(state="detached")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not errors
