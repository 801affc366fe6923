"""A land turn, and the invariants that rest on it."""

import pytest

from tests.support.jobs import Jobs, ids
from tests.support.repositories import git, toml, write

POEM = "".join(f"line {number}\n" for number in range(20))
both_kinds = pytest.mark.parametrize("remote", [False, True], ids=["local", "remote"])


def hook(repository, name, script):
    write(repository.origin, {f"hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (repository.origin / "hooks" / name).chmod(0o755)


@both_kinds
def test_a_batch_is_verified_once_and_each_change_is_one_commit(tmp_path, remote):
    jobs = Jobs(tmp_path, remote=remote)
    repository = jobs.repository
    git(repository.root, "config", "user.email", "lead@example.com")
    first, second, same = jobs.change({"a": "1"}), jobs.change({"b": ""}), jobs.change({"a": "1"})
    first["head"] = repository.branch(first["branch"], {"c": ""}, start=first["head"])
    later = repository.branch(second["branch"], {"unreviewed": ""}, start=second["head"])
    outside = repository.push({"d": ""})
    report = jobs.land(first, second, same | {"authorName": "<>"}, known=repository.first)

    assert (report["outcome"], report["tip"], jobs.runs()) == ("landed", repository.tip(), 1)
    log = "--format=%H %an %ce %(trailers:key=Claimboard-Receipt,valueonly,separator=)"
    assert repository.git("log", "--reverse", log, f"{outside}..main").splitlines() == [
        f"{each['commit']} {author} lead@example.com {each['receiptId']}"
        for each, author in zip(report["landed"], ["coder", "coder", "Claimboard"], strict=True)
    ]
    assert repository.files() == ["README.md", "a", "b", "c", "claimboard.toml", "d"]
    assert repository.branches() == [second["branch"], "main"]
    assert repository.tip(second["branch"]) == later
    assert git(repository.root, "status", "--porcelain") == ""


def test_a_conflict_holds_up_no_other_change_and_is_told_only_once_it_is_real(tmp_path):
    jobs = Jobs(tmp_path, {".gitattributes": "NEWS merge=union\n", "NEWS": "old\n"}, remote=True)
    stale, first = jobs.change({"a": "mine"}), jobs.change({"b": "1", "NEWS": "old\nb\n"})
    second, last = jobs.change({"b": "2"}), jobs.change({"NEWS": "old\nc\n"})
    bad, lost = jobs.change({"bad": ""}), jobs.change({}) | {"head": "f" * 40}
    tip = jobs.repository.push({"a": "theirs"})
    report = jobs.land(first, stale, second, bad)
    assert (report["outcome"], report["tried"]) == ("failed", ids([first, bad]))
    assert (report["conflicts"], jobs.repository.tip()) == ([{"receiptId": "rct_T-1", "paths": ["a"]}], tip)
    report = jobs.land(first, lost, second, last)
    assert (ids(report["landed"]), ids(report["conflicts"])) == (ids([first, last]), ids([lost, second]))
    assert jobs.repository.read("NEWS") == "old\nb\nc"


def test_a_rename_on_base_carries_no_change_past_a_review(tmp_path):
    jobs = Jobs(tmp_path, {"a": POEM, "b": POEM.upper()}, verify=None, review=["db/"])
    carried, harmless = jobs.change({"a": POEM + "drop\n"}), jobs.change({"b": POEM.upper() + "more\n"})
    reviewed = jobs.change({"db/new": ""})
    jobs.repository.push({"a": None, "db/a": POEM, "b": None, "c": POEM.upper()})
    report = jobs.land(carried, harmless, reviewed)
    assert report["conflicts"] == [{"receiptId": "rct_T-1", "paths": ["db/a"]}]
    assert ids(report["landed"]) == ids([harmless, reviewed])
    assert jobs.repository.read("c").endswith("more")


def test_only_the_reviewed_difference_lands_whatever_the_history(tmp_path):
    jobs = Jobs(tmp_path, remote=True, verify=None)
    repository = jobs.repository
    removed = repository.push({"leaked-key": ""})
    change = jobs.change({"a": ""})
    repository.git("update-ref", "refs/heads/main", repository.first)
    for runner in ("clone", "one-that-never-saw-it"):
        jobs.restart(runner)
        assert jobs.land(change, known=removed)["outcome"] == "rewritten"
    assert repository.tip() == repository.first
    assert jobs.land(change)["outcome"] == "landed"
    assert repository.files() == ["README.md", "a", "claimboard.toml"]


def test_changes_behind_a_new_verify_must_pass_that(tmp_path):
    jobs = Jobs(tmp_path, verify=None)
    stricter, behind = jobs.change({"claimboard.toml": toml(verify="! test -e a")}), jobs.change({"a": ""})
    assert ids(jobs.land(stricter, behind)["landed"]) == ids([stricter])
    assert jobs.land(behind)["outcome"] == "failed"


def test_halving_repeats_no_run_but_that_of_a_change_by_itself(tmp_path):
    jobs = Jobs(tmp_path)
    left, other, right = jobs.change({"left": ""}), jobs.change({"a": ""}), jobs.change({"right": ""})
    tries = [(left, other, right), (left,), (other, right), (other,), (right,)]
    outcomes = [(jobs.land(*batch)["outcome"], jobs.runs()) for batch in tries]
    assert outcomes == [("failed", 1), ("landed", 1), ("failed", 0), ("landed", 1), ("failed", 1)]


def test_with_room_to_spare_both_next_halves_are_verified_ahead(tmp_path):
    jobs = Jobs(tmp_path)
    jobs.spare = 2
    changes = [jobs.change({name: ""}) for name in ("a", "b", "c", "bad")]
    tries = [changes, changes[:2], changes[2:3], changes[3:]]
    outcomes = [(jobs.land(*batch)["outcome"], jobs.runs()) for batch in tries]
    assert outcomes == [("failed", 1), ("landed", 3), ("landed", 0), ("failed", 1)]


def test_a_fault_outside_the_repository_is_not_put_down_to_an_earlier_suspect(tmp_path):
    jobs = Jobs(tmp_path, verify=f"! test -e bad && ! test -e {tmp_path}/down")
    good, bad, behind = jobs.change({"a": ""}), jobs.change({"bad": ""}), jobs.change({"b": ""})
    tries = [(good, bad, behind), (good,), (bad,)]
    assert [jobs.land(*batch)["outcome"] for batch in tries] == ["failed", "landed", "failed"]
    (tmp_path / "down").touch()
    assert jobs.land(behind)["outcome"] == "base_fails"


def test_a_broken_base_is_remembered_and_can_be_mended(tmp_path):
    jobs = Jobs(tmp_path, {"bad": ""})
    change, mend = jobs.change({"a": ""}), jobs.change({"bad": None})
    outcomes = [(jobs.land(each)["outcome"], jobs.runs()) for each in (change, change, mend, change)]
    assert outcomes == [("base_fails", 3), ("base_fails", 0), ("landed", 1), ("landed", 1)]


@both_kinds
@pytest.mark.parametrize("back", [False, True], ids=["forwards", "back"])
def test_base_never_moves_over_a_push_that_came_during_verify(tmp_path, remote, back):
    jobs = Jobs(tmp_path, remote=remote, verify=None)
    repository = jobs.repository
    repository.push({"a": ""})
    change, moved_to = jobs.change({"b": ""}), []

    def move():
        repository.git("reset", "--soft", "HEAD^") if back else repository.push({"c": ""})
        moved_to.append(repository.tip())

    jobs.before_clearing = move
    report = jobs.land(change)
    assert (report["outcome"], report["landed"], [repository.tip()]) == ("again", [], moved_to)
    assert change["branch"] in repository.branches()


def test_nothing_is_pushed_without_leave_or_after_it_has_run_out(tmp_path):
    jobs = Jobs(tmp_path, remote=True)
    change = jobs.change({"a": ""})
    for answer in ({"go": False}, {"safeSeconds": 0}):
        jobs.before_clearing = answer.copy
        assert jobs.land(change)["outcome"] == "again"
    assert (jobs.repository.tip(), jobs.runs()) == (jobs.repository.first, 1)


def test_a_refused_push_says_why_and_a_lost_answer_is_no_failure(tmp_path):
    jobs = Jobs(tmp_path, remote=True, verify=None)
    change = jobs.change({"a": ""})
    hook(jobs.repository, "pre-receive", "echo main is protected; false")
    report = jobs.land(change)
    assert (report["outcome"], "main is protected" in report["log"]) == ("refused", True)
    hook(jobs.repository, "pre-receive", "true")
    hook(jobs.repository, "reference-transaction", "[ $1 != committed ] || kill -9 $PPID")
    report = jobs.land(change)
    assert (report["outcome"], ids(report["landed"])) == ("landed", ids([change]))


def test_what_was_pushed_and_never_reported_is_found_by_its_trailer_and_not_landed_twice(tmp_path):
    jobs = Jobs(tmp_path, remote=True, verify=None)
    repository, change, other = jobs.repository, jobs.change({"a": ""}), jobs.change({"b": ""})
    landed = jobs.land(change)["landed"]
    tip = repository.push({"a": None}, "Undo\n\nClaimboard-Receipt: rct_T-2\n\nThat line is no trailer.")
    jobs.restart("elsewhere-clone", repository.another_checkout())
    assert jobs.land(known=repository.first)["landed"] == landed
    assert jobs.land(change, known=tip)["landed"] == landed
    assert repository.tip() == tip
    assert jobs.land(change, other, known=repository.first)["tried"] == ids([other])


def test_a_bad_file_on_base_or_a_stop_blames_nobody(tmp_path):
    jobs = Jobs(tmp_path, remote=True, verify=None)
    change, clone = jobs.change({"a": ""}), jobs.clone
    fetch_base = clone.fetch_base
    clone.fetch_base = lambda: jobs.lease.stop("paused") or fetch_base()
    assert (jobs.land(change)["ending"], jobs.repository.tip()) == ("stopped", jobs.repository.first)
    clone.fetch_base = fetch_base
    jobs.repository.configure(timeout="soon")
    end = jobs.land(change)
    assert (end["ending"], "claimboard.toml on main, line 3" in end["output"]) == ("crashed", True)
