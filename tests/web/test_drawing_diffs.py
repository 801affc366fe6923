"""How a patch is drawn."""

import json
import re

import pytest

from claimboard.api.web.diffs import drawing, lines
from claimboard.board.basics import patches
from claimboard.cli.repository.diffs import describe
from claimboard.cli.repository.git import Git
from claimboard.cli.runner.masking import Mask
from tests.support.changes import TAX, TAXED, part
from tests.support.pages import text_of
from tests.support.repositories import Repository, git, write


def drawn(patch, files=(), **more):
    usual = {"file_count": len(files), "since": False, "file": None, "start": 0, "address": "/diff?"}
    return drawing.draw(files=json.dumps(files), patch=patch, **usual | more)


def summaries(page):
    return [text_of(each) for each in re.findall(r"<summary>(.*?)</summary>", page, re.S)]


def test_every_kind_of_file_that_git_reports_is_shown(tmp_path):
    before = {"old name.py": TAX, "gone.txt": "a\n", "run.sh": "true\n", "link": "text\n", "same b/x": "1\n"}
    repository = Repository(tmp_path, before)
    root = repository.root
    git(root, "mv", "old name.py", 'new "näme".py')
    after = {"gone.txt": None, "link": None, "same b/x": "2", "two\nlines\u202e.txt": "-- a\r\n++ b\r\n"}
    after |= {"logo.png": bytes(range(9)) * 9, "uv.lock": "x\n", "huge.txt": "line\n" * 30_000, "empty": ""}
    write(root, after | {"claimboard.toml": 'project = "shop"\nreview = []\n', "latin\udce9": b"caf\xe9\n"})
    (root / "link").symlink_to("/etc")
    (root / "run.sh").chmod(0o755)
    git(root, "add", "--all")
    git(root, "commit", "--message", "All sorts")
    diff = describe(Git(root), repository.first, "HEAD", Mask([]))
    files = [{"oldPath": None} | file.as_json() for file in diff.listed]

    page = drawn(diff.patch, files, file_count=len(files) + 5)
    assert [each.replace("\N{MINUS SIGN}", "-") for each in summaries(page)] == [
        "claimboard.toml Rules for landing +1 -0",
        "empty Added",
        "gone.txt Deleted +0 -1",
        "huge.txt Added Too large to show +30,000 -0",
        "latin\\xe9 Added +1 -0",
        "link Now a link +1 -1",
        "logo.png Added Binary",
        'old name.py → new "näme".py Renamed',
        "run.sh Now executable",
        "same b/x +1 -1",
        "two⟨U+000A⟩lines⟨U+202E⟩.txt Added +2 -0",
        "uv.lock Added Generated +1 -0",
    ]
    for words in ("1+-- a␍ 2+++ b␍", "1+2 No newline at end of file", "5 more files are changed"):
        assert words in text_of(page)
    assert "1+x" in text_of(drawn(diff.patch, files, file=11))


def test_a_line_shows_all_that_it_holds_in_its_order():
    page = drawn(part("a.py", "", 'x\u00a0= "שלום עולם" - 1 # <b>\u2066\rhidden()\n'))
    assert summaries(page)[0].startswith("a.py Added Hidden characters")
    assert 'x⟨U+00A0⟩= "שלום עולם" - 1 # <b>⟨U+2066⟩⟨U+000D⟩hidden()' in text_of(page)
    assert "<bdi>שלום עולם</bdi>" in page
    broken = "diff --git a/a b/a\n@@ -1 +1 @@\n-a\n+b\n+more than it says\n"
    assert "+more than it says" in drawn(broken)


def test_a_lexer_that_would_take_minutes_costs_only_its_colours(monkeypatch):
    monkeypatch.setattr(drawing, "HIGHLIGHTING_SECONDS", 0.05)
    monkeypatch.setattr(lines, "_lex", lambda *_: re.match("(a+)+b", "a" * 60))
    assert "RATES[country]" in drawn(part("a.py", TAX, TAXED))


def test_a_page_draws_a_bounded_number_of_lines():
    page = drawn("".join(part(f"{number:02}.txt", "", "x\n" * 399) for number in range(20)))
    assert page.count('class="line ') == 3 * 399
    assert page.count("Past the first 1,500 lines") == 17


@pytest.mark.parametrize(
    ("path", "is_test"),
    [
        *((path, True) for path in ("tests/a.py", "a/test_b.py", "a_test.go", "a.spec.ts", "ATest.java")),
        *((path, True) for path in ("conftest.py", "src/__tests__/a.js", "Tests/A.cs", "app/tests.py")),
        *((path, False) for path in ("latest.py", "contest/a.py", "testament.md", "inspect.py")),
    ],
)
def test_tests_are_told_by_their_paths(path, is_test):
    assert patches.is_test(path) == is_test
