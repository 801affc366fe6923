"""A verify turn."""

import shutil

import pytest

from tests.support.jobs import Jobs
from tests.support.repositories import commit, git, toml, write


@pytest.mark.parametrize("remote", [False, True])
def test_a_change_is_judged_by_the_settings_on_base(tmp_path, remote):
    jobs = Jobs(tmp_path, {"db/1.sql": "x\n" * 9}, remote=remote, review=["db/"])
    good = jobs.change({"db/1.sql": None, "moved.sql": "x\n" * 9})
    sly = jobs.change({"bad": "", "claimboard.toml": toml(verify="true", review=[])})
    tip = jobs.repository.push({"later": ""})
    report = jobs.verify(good)
    assert (report["result"], jobs.runs()) == ("passed", 1)
    assert "checked" in report["log"]
    assert [report[key] for key in ("base", "head", "tip")] == [good["base"], good["head"], tip]
    assert (report["reviewAll"], report["reviewPaths"]) == (False, ["db/1.sql"])
    report = jobs.verify(sly)
    assert (report["result"], report["reviewPaths"], jobs.runs()) == ("failed", ["claimboard.toml"], 3)


def test_a_second_try_that_passes_is_flaky(tmp_path):
    jobs = Jobs(tmp_path, verify=f"test -e {tmp_path}/once || {{ touch {tmp_path}/once; echo oops; false; }}")
    report = jobs.verify(jobs.change({"a": ""}))
    assert (report["result"], jobs.runs()) == ("flaky", 2)
    assert "oops" in report["log"]


def test_a_base_that_fails_blames_no_change_though_it_passed_before(tmp_path):
    jobs = Jobs(tmp_path, verify=f"! test -e {tmp_path}/database-is-down")
    assert jobs.land(jobs.change({"a": ""}))["outcome"] == "landed"
    (tmp_path / "database-is-down").touch()
    change = jobs.change({"b": ""})
    assert jobs.land(change)["outcome"] == "base_fails"
    assert jobs.verify(change)["result"] == "base_fails"


def test_setup_that_fails_or_a_commit_that_cannot_be_checked_out_fails_the_change(tmp_path):
    jobs = Jobs(tmp_path, setup="! cat lock")
    report = jobs.verify(jobs.change({"lock": "no such package"}))
    assert (report["result"], jobs.runs()) == ("failed", 1)
    assert "no such package" in report["log"]
    change = jobs.change({".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../nowhere\n'})
    git(scratch := tmp_path / "scratch", "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    report = jobs.verify(change, commit=commit(scratch, {}))
    assert (report["result"], "could not be checked out" in report["log"]) == ("failed", True)


def test_what_is_decided_without_running_verify(tmp_path):
    jobs = Jobs(tmp_path, {".gitattributes": "guide.md conflict-marker-size=32\n"}, verify=None)
    markers = "a\n<<<<<<< ours\nb\n=======\nc\n>>>>>>> theirs\n"
    for files, result, words in [
        ({}, "empty", ""),
        ({"guide.md": markers, "a.rst": "Heading\n=======\n"}, "skipped", ""),
        ({"a.py": markers, ".gitattributes": "* binary\n"}, "failed", "a.py:2\na.py:6"),
        ({"claimboard.toml": 'project = "shop"\nverify ='}, "failed", "line 2"),
        ({"claimboard.toml": None}, "failed", "removes claimboard.toml"),
    ]:
        report = jobs.verify(jobs.change(files))
        assert (report["result"], words in report["log"]) == (result, True)


def test_a_commit_is_found_anywhere_and_kept_for_other_runners(tmp_path):
    jobs = Jobs(tmp_path, remote=True, verify=None)
    repository, job = jobs.repository, jobs.change({})
    unpushed = commit(repository.root, {"a": ""})
    for number, head in enumerate([unpushed, repository.branch("feature", {"b": ""})]):
        report = jobs.verify(job, commit=head[:7], branch=f"claimboard/T-9-{number}")
        assert report["head"] == repository.tip(f"claimboard/T-9-{number}") == head
    repository.git("branch", "abcdef1", "feature")
    assert jobs.verify(job, commit="abcdef1")["result"] == "missing"
    shutil.rmtree(repository.origin)
    assert jobs.verify(job, commit="abcdef1")["ending"] == "crashed"


def test_holding_another_tasks_commits_is_told_of_the_holder_alone(tmp_path):
    jobs = Jobs(tmp_path, verify=None)
    first = jobs.change({"a": ""})
    second = jobs.change({"b": ""}, start=first["head"])
    assert jobs.verify(first)["holds"] == []
    report = jobs.verify(second)
    assert (report["holds"], report["fileCount"]) == (["T-1"], 2)
    jobs.repository.branch(first["branch"], {"a": "more"}, start=first["head"])
    assert jobs.verify(second)["holds"] == ["T-1"]


def test_a_revert_is_a_new_change_on_the_latest_base(tmp_path):
    jobs = Jobs(tmp_path, verify=None)
    repository, job = (
        jobs.repository,
        {"key": "T-9", "head": "", "branch": "claimboard/T-9-1", "reverts": True},
    )
    landed, tip = repository.push({"a": "1\n"}), repository.push({"b": ""})
    report = jobs.verify(job, commit=landed)
    assert (report["base"], report["head"]) == (tip, repository.tip(job["branch"]))
    assert repository.files(report["head"]) == ["README.md", "b", "claimboard.toml"]
    repository.push({"a": "2\n"})
    report = jobs.verify(job, commit=landed)
    assert (report["result"], report["log"][-2:]) == ("conflict", "\na")


def test_a_commit_made_elsewhere_may_not_hold_a_copied_file(tmp_path):
    files = {".gitignore": "*.key\n", "conf/shop.ini": ""}
    jobs = Jobs(tmp_path, files, remote=True, verify=None, copy=[".env", "conf"])
    root, secrets = jobs.repository.root, {".env": "A=1\n", "conf/shop.key": "1\n"}
    write(root, secrets)
    plain = jobs.change({"conf/shop.ini": "edited", "conf/new.ini": ""})
    assert jobs.verify(plain)["result"] == "skipped"

    added = commit(root, secrets)
    removed = commit(root, dict.fromkeys(secrets) | {"a": ""})
    write(root, secrets)
    for head in (added, removed):
        report = jobs.verify(plain, commit=head, branch="claimboard/T-9-1")
        assert (report["result"], report["log"].split("\n")[1:]) == ("private", list(secrets))
        assert "patch" not in report
    assert "claimboard/T-9-1" not in jobs.repository.branches()
