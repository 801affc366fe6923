"""`diff`, `land`, `revert` and `projects`, with real git."""

import pytest

from claimboard.cli.repository.diffs import describe
from claimboard.cli.repository.git import Git
from claimboard.cli.runner.masking import Mask
from tests.support.changes import TAX, TAXED, part, to_review
from tests.support.landing import PretendRunner
from tests.support.repositories import Repository, commit, git


@pytest.fixture
def runner(live):
    return PretendRunner(live)


def reported(runner, repository, files):
    """A task whose change is a real commit on the remote, which the person's checkout has not fetched."""
    key = runner.add()
    turn = runner.start(key)
    branch = f"claimboard/{key}-1"
    head = repository.branch(branch, files)
    runner.agent.end_turn(
        turnId=turn["turnId"], ending="finished", output="Done", work={"branch": branch, "head": head}
    )
    diff = describe(Git(repository.folder / "scratch"), repository.first, head, Mask([]))
    listed = [file.as_json() for file in diff.listed]
    runner.verify(key, base=repository.first, files=listed, patch=diff.patch, reviewAll=True)
    return key, head


def test_a_piped_diff_applies_exactly(shell, live, runner, tmp_path, monkeypatch):
    repository = Repository(tmp_path / "shop", {"tax.py": TAX}, remote=True)

    def check_that_it_applies(key, head):
        (patch := tmp_path / "patch").write_bytes(shell(live.person, "diff", key).stdout_bytes)
        git(repository.root, "apply", "--index", patch)
        assert git(repository.root, "write-tree") == repository.git("rev-parse", f"{head}^{{tree}}")
        git(repository.root, "reset", "--hard")

    monkeypatch.chdir(tmp_path)
    check_that_it_applies(*reported(runner, repository, {"tax.py": TAXED, "ü b.txt": "\x1b[2J\u202e\r\nend"}))
    odd = {"logo.png": bytes(range(9)) * 9, "huge.txt": "line\n" * 30_000, "latin": b"caf\xe9\n"}
    key, head = reported(runner, repository, odd)
    assert "binary or too large: huge.txt, logo.png." in shell(live.person, "diff", key, code=1).stderr
    monkeypatch.chdir(repository.root)
    check_that_it_applies(key, head)
    assert "added\t+0\t-0\tlogo.png\tbinary\n" in shell(live.person, "diff", key, "--stat").stdout


def test_a_terminal_obeys_nothing_in_a_diff(shell, live, runner):
    key = to_review(runner, {"tests/a\x1b[1A.py": ("", "\x1b]0;title\x07\x9b2J\u200b\rgone\n")})
    shown = shell.on_terminal(live.person, "diff", key)
    assert "\x1b[32m+⟨U+001B⟩]0;title⟨U+0007⟩⟨U+009B⟩2J⟨U+200B⟩⟨U+000D⟩gone\x1b[0m" in shown
    assert "\x1b[1A" not in shown
    assert "It changes 1 test file." in shown


def test_the_commands_follow_a_change_from_its_review_to_its_revert(shell, live, runner):
    def says(*arguments, **options):
        return shell(live.person, *arguments, **options).output

    key = to_review(runner, {"tax.py": ("", TAX)}, reviewPaths=["claimboard.toml"])
    assert f"1 file, on claimboard/{key}-1. It changes claimboard.toml." in says("inbox")
    assert "no reviewed change before this one" in says("diff", key, "--since", code=5)
    says("review", key, "rework", "-m", "Add tax")
    runner.work(key)
    runner.verify(key, "failed", log="assert 1 == 2")
    assert "Feedback on the last change (verify)" in says("show", key)
    since = part("tax.py", TAX, TAXED)
    to_review(runner, {"tax.py": ("", TAXED)}, key, sincePatch=since)
    assert says("diff", key, "--since") == since
    assert says("diff", key, "--since", "--stat") == "modified\t+6\t-3\ttax.py\t\n"
    assert "A runner will land it" in says("review", key, "accept")

    turn = runner.take_batch()
    assert f"Landing in shop: {key}" in says("board")
    assert says("projects") == f"shop\tagent\t{key}\n"
    runner.report(turn, "rewritten", log="It was forced")
    for command in (["board"], ["show", key], ["projects"]):
        assert "Changes wait in shop: The base's history was rewritten." in says(*command)
    assert says("projects", "resume") == "Changes land in shop again.\n"
    runner.land()
    assert f"landed as {runner.tip}" in says("show", key)
    assert f"(verifying) Revert {key}" in says("revert", key)

    assert says("projects", "runners", "shop", "rival") == says("projects", "runners", "shop") == "rival\n"
    assert says("projects", "runners", "shop", "--none") == "No agent may verify and land.\n"
    says("projects", "runners", "shoq", code=5)


@pytest.mark.parametrize("remote", [False, True])
def test_land_takes_any_revision_and_puts_it_where_runners_look(
    shell, live, runner, tmp_path, monkeypatch, remote
):
    repository, key = Repository(tmp_path / "shop", remote=remote), runner.add()
    monkeypatch.chdir(tmp_path)
    assert "not a checkout" in shell(live.person, "land", key, "HEAD", code=2).stderr
    monkeypatch.chdir(repository.root)
    mend = commit(repository.root, {"tax.py": TAXED}, "Mend the tax")
    commit(repository.root, {"other": "x"})
    assert "names no commit" in shell(live.person, "land", key, "nowhere", code=2).stderr
    shell(live.agent, "land", key, "HEAD", code=4)
    assert repository.branches() == ["main"]

    assert "(verifying)" in shell(live.person, "land", key, ":/Mend the").stdout
    job = runner.agent.start_turn(id=key, repository="shop", verify=True)["verification"]
    assert job["commit"] == mend
    assert repository.tip(job["branch"]) == mend if remote else repository.branches() == ["main"]
    assert repository.clone().fetch(mend, job["branch"]) == mend


def test_a_task_that_was_landing_is_imported_as_work_in_progress(shell, server, live, runner, tmp_path):
    runner.queue()
    (exported := tmp_path / "tasks.csv").write_text(shell(live.person, "export", "--format", "csv").stdout)
    assert ',"landing",' in exported.read_text()
    other = server.workspace().person
    shell(other, "import", str(exported))
    assert other.status("T-1") == "todo"
