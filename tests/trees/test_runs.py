"""`claimboard run` and `claimboard agent` in a repository, as real processes."""

import json

import pytest

from tests.support.repositories import Repository, commit, git, toml, write
from tests.support.shell import Shell, closed, gate, interrupt
from tests.support.waiting import eventually

VERIFY = "! grep -r BROKEN --include=*.txt ."


@pytest.fixture
def shell(home, server):
    with Shell(home, server.url) as shell:
        yield shell


@pytest.fixture
def elsewhere(tmp_path, server):
    """Another machine."""
    (home := tmp_path / "other-home").mkdir()
    with Shell(home, server.url) as shell:
        yield shell


def add(live, title="A task", **fields):
    key = live.person.add(title, project="shop", **fields)
    live.person.update_project(name="shop", runners=[live.agent.id])
    return key


def reaches(live, key, status):
    eventually(lambda: live.person.status(key) == status, every=0.1)
    return live.person.get_task(id=key)


def test_one_runner_takes_tasks_through_a_failure_to_base_and_answers_a_request(shell, live, tmp_path):
    shop = Repository(tmp_path, {".gitignore": ".env\n"}, verify=VERIFY, review=[], copy=[".env"])
    script = """#!/bin/sh
        tee -a ~/inputs > ../input
        case $CLAIMBOARD_TASK in
            T-1) if [ -e one.txt ]; then echo Mended; else echo BROKEN; fi > ../new; mv ../new one.txt
                 claimboard complete "One is in"; echo After >> one.txt;;
            T-2) cat one.txt .env > two.txt;;
            *) echo Asked > asked.txt; echo Edited;;
        esac"""
    write(shop.root, {".env": "SIZE=2\n", "agent.sh": script})
    (shop.root / "agent.sh").chmod(0o755)
    first = add(live)
    second = add(live, dependsOn=[first])
    outside = live.person.add("In no project")
    runner = shell.start(live.agent, "agent", "--tasks", "--", "./agent.sh", cwd=shop.root)
    reaches(live, second, "done")
    assert (shop.root / "two.txt").read_text() == "Mended\nAfter\nSIZE=2\n", runner.log.read_text()
    inputs = (shell.home / "inputs").read_text()
    assert "Feedback on the last change (verify)" in inputs
    assert "one.txt:BROKEN" in inputs
    assert f"T-1 (A task), landed as {shop.git('rev-parse', 'main~')}: One is in" in inputs
    assert (shop.git("status", "--short"), live.person.status(outside)) == ("?? agent.sh", "todo")

    thread = live.person.send_message(recipient=live.agent.id, text="Edit")["threadId"]
    assert (
        closed(live.person, thread)["result"] == f"Edited\n\nThe edits are on the branch claimboard/{thread}."
    )
    assert shop.read("asked.txt", f"claimboard/{thread}") == "Asked"
    eventually(lambda: shop.branches() == [f"claimboard/{thread}", "main"])


def test_work_outlives_a_killed_runner_and_goes_on_elsewhere_with_its_conflicts(
    shell, elsewhere, live, tmp_path
):
    shop = Repository(tmp_path, {"price.txt": "1\n"}, remote=True, verify=VERIFY, review=[])
    key = add(live)
    first_try = f"echo 2 > price.txt; echo Half > half.txt; echo >> ~/began; {gate('never')}"
    runner = shell.runner(live.agent, first_try, "--tasks", cwd=shop.root)
    shell.lines("began")
    runner.kill()

    runner = shell.runner(live.agent, f"cat half.txt >> ~/began; {gate('never')}", "--tasks", cwd=shop.root)
    assert shell.lines("began", 2)[1] == "Half"
    interrupt(runner)
    assert runner.wait(60) == 0
    assert shop.read("half.txt", f"claimboard/{key}-1") == "Half"

    shop.push({"price.txt": "3\n"})
    script = "cat >> ~/inputs; if grep -q '<<<' price.txt; then echo 5 > price.txt; fi"
    elsewhere.runner(live.agent, script, "--tasks", "--json-input", cwd=shop.another_checkout())
    reaches(live, key, "done")
    assert (shop.read("price.txt"), shop.read("half.txt")) == ("5", "Half")
    assert [json.loads(line)["tree"]["conflicts"] for line in elsewhere.lines("inputs")] == [
        [],
        ["price.txt"],
    ]
    assert git(shop.root, "rev-parse", "HEAD") == shop.first


def test_run_delivers_nothing_until_it_has_pushed_and_verifies_its_own_change(shell, live, tmp_path):
    shop = Repository(tmp_path, remote=True, verify="test -e new.txt && test -e ready", setup="touch ready")
    first, second = add(live), add(live)
    write(shop.origin, {"hooks/pre-receive": "#!/bin/sh\necho Not today; exit 1\n"})
    (shop.origin / "hooks/pre-receive").chmod(0o755)
    arguments = "run", "--", "sh", "-c", "echo $CLAIMBOARD_TASK | tee new.txt"
    run = shell.start(live.agent, *arguments, cwd=shop.root)
    eventually(lambda: "Not today" in run.log.read_text())
    interrupt(run)
    assert (run.wait(60), live.person.status(first)) == (8, "doing")

    (shop.origin / "hooks/pre-receive").unlink()
    shell.run(live.agent, *arguments, cwd=shop.root)
    assert shop.read("new.txt", f"claimboard/{first}-1") == first
    assert live.person.get_task(id=first)["receipts"][0]["outcome"] == first
    [receipt] = reaches(live, second, "review")["receipts"]
    assert [(check["kind"], check["result"]) for check in receipt["checks"]] == [("verify", "passed")]
    assert receipt["change"]["files"] == ["new.txt"]


def test_a_file_that_is_wrong_or_not_on_base_claims_nothing(shell, live, tmp_path, monkeypatch):
    shop, key = Repository(tmp_path), add(live)
    monkeypatch.chdir(shop.root)

    def refusal(*options):
        return shell(live.agent, "run", *options, "--", "true", code=2).stderr

    assert "project shop" in refusal("--project", "other")
    commit(shop.root, {"claimboard.toml": toml(verfy="true")})
    assert "claimboard.toml, line 2" in refusal()
    write(shop.root, {"claimboard.toml": toml()})
    assert "claimboard.toml on main, line 2" in refusal()
    shop.git("rm", "--quiet", "--cached", "claimboard.toml")
    commit(shop.root, {})
    assert "There is no claimboard.toml on main" in refusal()
    assert live.person.get_task(id=key)["runs"] == []


def test_a_base_that_cannot_be_prepared_costs_a_task_nothing(shell, live, tmp_path):
    shop = Repository(tmp_path, remote=True, setup="echo No compiler; exit 1", review=[])
    key = add(live)
    runner = shell.runner(live.agent, "touch new.txt", "--tasks", cwd=shop.root)
    eventually(lambda: "No compiler" in runner.log.read_text())
    shop.push({"claimboard.toml": "project ="})
    eventually(lambda: "Correct that line" in runner.log.read_text())
    shop.configure(setup="true")
    runs = reaches(live, key, "done")["runs"]
    assert "No compiler" in runs[0]["reason"]
    assert shop.files() == ["README.md", "claimboard.toml", "new.txt"]


def test_a_dead_runners_neighbour_goes_on_from_its_tree_and_may_mend_setup(shell, live, tmp_path):
    shop, key = Repository(tmp_path, setup="! cat broken", review=[]), add(live)
    script = f"echo Unfinished > broken; echo >> ~/began; {gate('never')}"
    doomed = shell.runner(live.agent, script, "--tasks", cwd=shop.root)
    shell.lines("began")
    shell.runner(live.agent, "cat > ~/input; mv broken whole", "--tasks", cwd=shop.root)
    eventually(lambda: len(list(shell.home.rglob("*.runner"))) == 2)
    doomed.kill()
    reaches(live, key, "done")
    assert shop.read("whole") == "Unfinished"
    assert "The command in `setup` failed:\n    Unfinished" in (shell.home / "input").read_text()


def test_a_preset_may_edit_and_run_each_part_of_verify(shell, live, tmp_path):
    shop = Repository(tmp_path, verify="true && (exit 0)")
    write(tmp_path, {"bin/claude": '#!/bin/sh\nprintf "%s\\n" "$@" > ~/flags; cat > ~/input'})
    (tmp_path / "bin/claude").chmod(0o755)
    add(live)
    path = f"{tmp_path / 'bin'}:{shell.base['PATH']}"
    shell.run(live.agent, "run", "--preset", "claude", cwd=shop.root, PATH=path)
    _, settings, _, mode, *_ = shell.lines("flags")
    assert mode == "acceptEdits"
    assert {"Bash(true *)", r"Bash(\(exit 0\))"} < set(json.loads(settings)["permissions"]["allow"])
    assert "which you may run: true && (exit 0)" in (shell.home / "input").read_text()
