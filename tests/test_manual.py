"""The manual's commands run, its examples are valid, and its links lead somewhere."""

import re
import shlex

import pytest

from ethomine.core.paths import WORKFLOW_ROOT
from ethomine.workflow.study import load_study

PAGES = [WORKFLOW_ROOT / "README.md", *sorted(WORKFLOW_ROOT.glob("docs/*.md"))]


def find_code_blocks(language):
    fenced = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [(page, block) for page in PAGES for block in fenced.findall(page.read_text())]


def list_anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


# Commands that need the reader's own files are in `console` blocks. The demo has its own test.
COMMANDS = {
    tuple(shlex.split(line, comments=True)[1:])
    for _, block in find_code_blocks("sh")
    for line in block.splitlines()
    if line.startswith("ethomine ")
} - {("demo",)}
STUDIES = {
    f"{page.stem}-{number}": block
    for number, (page, block) in enumerate(find_code_blocks("yaml"))
    if re.search(r"^data:", block, re.MULTILINE)
}


@pytest.mark.slow
@pytest.mark.parametrize("command", sorted(COMMANDS), ids=" ".join)
def test_a_command_runs_as_written(command, real_data, cli, tmp_path, open_report):
    output = cli(*command, cwd=tmp_path)
    if command[0] == "check":
        assert "No problems found" in output
        return
    [report] = tmp_path.glob("results/*/report.html")
    assert open_report(report).locator("#findings li").count()
    assert report.stat().st_size < 10e6
    assert "Everything is up to date" in cli(*command, cwd=tmp_path)


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_is_valid(name, tmp_path):
    (tmp_path / "study.yaml").write_text(STUDIES[name])
    assert load_study(tmp_path / "study.yaml").data


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not heading or heading in list_anchors(target), f"{file}#{heading}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
