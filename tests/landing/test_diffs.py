"""What a review is shown of a change."""

import json
import re

from claimboard.board.code.verifying import ReportVerification
from claimboard.cli.repository import diffs
from tests.support.jobs import Jobs
from tests.support.repositories import git, write

POEM = "".join(f"line {number}\n" for number in range(20))


def by_path(report):
    ReportVerification.model_validate_json(json.dumps(report))
    return {file.pop("path"): file for file in report["files"]}


def marked(report, mark):
    return [file["path"] for file in report["files"] if file[mark]]


def test_every_kind_of_file_and_name_is_listed_and_shown(tmp_path):
    jobs = Jobs(tmp_path, {"old": POEM, "gone": "x\n", "link": "y\n", "latin": b"caf\xe9\n"}, verify=None)
    odd = ['a "b"\n\tc', "-rf", ":(top)*", "é.txt"]
    files = {"old": None, "new": POEM, "gone": None, "latin": b"caf\xe8\n", "logo.png": b"\0\1", "\udcff": ""}
    change = jobs.change(files | dict.fromkeys(odd, "diff --git a/x b/x\n"))
    scratch = tmp_path / "scratch"
    (scratch / "link").unlink()
    (scratch / "link").symlink_to("new")
    git(scratch, "commit", "-qam", "Link")
    report = jobs.verify(change, commit=git(scratch, "rev-parse", "HEAD"))

    assert marked(report, "binary") == ["logo.png"]
    assert marked(report, "omitted") == []
    files = by_path(report)
    assert {path: (file["status"], file["added"], file["removed"]) for path, file in files.items()} == {
        **dict.fromkeys(odd, ("added", 1, 0)),
        **dict.fromkeys(["logo.png", "\\xff"], ("added", 0, 0)),
        **dict.fromkeys(["latin", "link"], ("modified", 1, 1)),
        "new": ("renamed", 0, 0),
        "gone": ("deleted", 0, 1),
    }
    assert files["new"]["oldPath"] == "old"
    assert "-caf\\xe9\n+caf\\xe8\n" in report["patch"]
    assert len(re.findall("(?m)^diff --git", report["patch"])) == len(files) + 1  # The link has two parts.


def test_only_the_attributes_on_base_fold_a_file(tmp_path, monkeypatch):
    write(
        tmp_path,
        {"global": f"[core]\nattributesFile={tmp_path}/hide\n[diff]\nexternal=true", "hide": "* -diff"},
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "global"))
    jobs = Jobs(tmp_path, {"main.py": POEM}, verify=None)
    sly = {".gitattributes": "* -diff linguist-generated\n", "main.py": None, "main.min.js": POEM}
    plain = dict.fromkeys(["api/client.py", "api/data.bin", "api/go.sum", "web/yarn.lock"], "plain\n")
    change = jobs.change(sly | plain | {"sly.py": "steal()\n", "nul.js": "steal() // \0\n"})
    rules = "client.py linguist-generated\n*.bin binary\ngo.sum -linguist-generated\n"
    jobs.repository.push({"api/.gitattributes": rules})
    report = jobs.verify(change)
    assert marked(report, "generated") == ["api/client.py", "web/yarn.lock"]
    assert marked(report, "binary") == ["api/data.bin"]
    assert "+steal()\n" in report["patch"]
    assert "+steal() // \\x00\n" in report["patch"]


def test_limits_leave_out_whole_files_and_generated_ones_first(tmp_path):
    jobs = Jobs(tmp_path, verify=None, review=["z/"])
    big = {f"{name}.txt": f"{name * 99}\n" * 900 for name in "bcdef"}
    many = {f"a/{number}.min.js": "" for number in range(diffs.MOST_FILES)}
    huge = {"a.txt": "a" * 1_000_000 + "\n<<<<<<< ours\n", "A.min.js": "A" * 90_000}
    report = jobs.verify(jobs.change(big | many | huge | {"y.py": "small\n", "z/late.min.js": ""}))
    assert (report["fileCount"], len(report["files"])) == (1009, 1000)
    shown = set(re.findall(r"(?m)^diff --git a/(\S+)", report["patch"]))
    assert shown == {file["path"] for file in report["files"] if not file["omitted"]}
    assert {path for path in shown if "/" not in path} == {"b.txt", "c.txt", "d.txt", "e.txt", "y.py"}
    assert (report["reviewPaths"], report["result"]) == (["z/late.min.js"], "failed")
    assert "a.txt:2" in report["log"]
    assert "y.py" in by_path(report)


def test_secrets_are_hidden_but_no_line_and_no_code(tmp_path):
    jobs = Jobs(tmp_path, verify=None, copy=[".env"])
    write(jobs.repository.root, {".env": "DB_PASSWORD=correct-horse\n"})
    key = f"-----BEGIN PRIVATE KEY-----\n{'MIIEv' * 12}\nsteal()\n-----END PRIVATE KEY-----\n"
    patch = jobs.verify(jobs.change({"a.py": f"connect('correct-horse')\n{key}"}))["patch"]
    assert "+connect('[hidden]')\n+-----BEGIN PRIVATE KEY-----\n+[hidden]\n+steal()\n+-----END" in patch


def test_since_the_last_look_leaves_out_what_came_from_base(tmp_path):
    jobs = Jobs(tmp_path, verify=None)
    first = jobs.change({"a": "seen\n", "b": "one\n"})
    jobs.repository.push({"outside": "from base\n"})
    second = jobs.change({"a": "seen\n", "b": "two\n"})
    seen = {"base": first["base"], "head": first["head"]}
    assert re.findall(r"(?m)^[-+]\w.*", jobs.verify(second, seen=seen)["sincePatch"]) == ["-one", "+two"]
    assert jobs.verify(second, seen=seen | {"head": "f" * 40})["sincePatch"] is None
