"""Run each tutorial's commands, in order, as a reader would."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def wording(text):
    """Without its figures, whose last digits depend on the processor."""
    return " ".join(re.sub(r"\d[\d.,]*\d|\d", "#", text).split())


@pytest.mark.parametrize("page", ["engineer.md", "researcher.md"])
def test_the_tutorial_runs_and_prints_what_it_quotes(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, program, printed = (ROOT / "docs" / page).read_text(encoding="utf-8"), "", ""
    for language, name, block in re.findall(r"```(\w+) ?(\S*)\n(.*?)```", text, re.DOTALL):
        if language == "sh":
            for line in block.splitlines():
                done = run(line.removeprefix("clearwell "))
                assert done.exit_code == 0, done.output
                printed = done.stdout
        elif language == "text":
            assert wording(block) in wording(printed)
        elif language == "python":
            program += block
        else:
            Path(name).write_text(block, encoding="utf-8")
    if program:
        monkeypatch.setenv("PYTHONIOENCODING", "utf-8")  # as at a console; a pipe on Windows has a code page
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
    assert Path("bod.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_page_and_heading(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
