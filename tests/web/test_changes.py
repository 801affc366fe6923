"""The pages about changes, in this process and on each database."""

import html
import re
import time

import pytest

from tests.support.changes import to_review
from tests.support.landing import PretendRunner, new_hash
from tests.support.pages import text_of
from tests.web.test_on_each_database import app, http  # noqa: F401


@pytest.fixture
def runner(workspace):
    return PretendRunner(workspace)


def test_the_largest_diff_is_drawn_elsewhere_and_is_in_no_redraw(http, runner):  # noqa: F811
    files = {f"{'d/' * 20}{number}.py": ("", "\n") for number in range(999)} | {"z.py": ("", "\n" * 50_000)}
    key = to_review(runner, files, reviewPaths=["claimboard.toml"])
    inbox = http.get("/inbox").text
    assert len(inbox) < 30_000
    assert "It changes claimboard.toml" in inbox
    before = time.process_time()
    diff = http.get(html.unescape(re.search(r'data-loads="(.*?)"', inbox)[1]))
    assert time.process_time() - before < 0.25
    assert diff.text.count("<details") == 1000
    assert http.get(f"/tasks/{key}/diff?receipt=rcp_0").status_code == 404


def test_a_task_is_mended_landed_and_reverted_from_its_page(http, runner, person):  # noqa: F811
    key, mend = runner.add(), new_hash()

    def page(key):
        return text_of(http.get(f"/tasks/{key}").text)

    turn = runner.start(key)
    work = runner.pushed(turn)
    runner.agent.end_turn(turnId=turn["turnId"], ending="stopped", work=work)
    assert f"The latest run left {work['head'][:12]}" in page(key)
    assert "must be a hash" in http.post(f"/tasks/{key}/land", data={"commit": "HEAD"}).text
    http.post(f"/tasks/{key}/land", data={"commit": mend})
    assert "It waits for its verification. No runner is free" in page(key).replace("Queue in Temporal ", "")
    runner.verify(key, log="12 passed")
    assert "It is in the queue to land." in page(key)
    assert key in http.get("/board?status=landing").text
    runner.land()
    for words in ("verified the change: it passed", "12 passed", f"landed the change as {runner.tip[:12]}"):
        assert words in page(key)
    assert "Land a commit of your own" not in page(key)

    revert = http.post(f"/tasks/{key}/revert").headers["location"].rpartition("/")[2]
    assert person.status(revert) == "verifying"
    assert f"Landed as {runner.tip[:12]} · {revert} reverts it" in page(key)


def test_the_buttons_say_what_becomes_of_the_work(http, runner, agent):  # noqa: F811
    def buttons(key):
        bar = re.search(r"<footer.*</footer>", http.get(f"/inbox?task={key}").text, re.S)[0]
        return [text_of(each) for each in re.findall(r"<button.*?(?=<kbd|</button)", bar, re.S)][:-3]

    with_step = to_review(runner, {"a.py": ("", "a\n")}, receipt={"nextStep": "Deploy"})
    assert buttons(with_step) == ["Land and allow", "Land only"]
    missing = runner.add()
    artifacts = [{"kind": "commit", "uri": new_hash()}]
    agent.complete_task(**agent.claim(missing), outcome="Done", artifacts=artifacts, nextStep="Deploy")
    runner.verify(missing, "missing")
    assert buttons(missing) == ["Close without landing"]


def test_settings_name_a_projects_runners(http, person, agent, rival):  # noqa: F811
    for each in (agent, rival, rival):
        http.post("/settings/projects/add", data={"name": "shop", "id": each.id})
    http.post("/settings/projects/remove", data={"name": "shop", "id": agent.id})
    assert [each["name"] for each in person.list_projects()["projects"][0]["runners"]] == ["rival"]
    assert "Remove rival from shop" in text_of(http.get("/settings/projects").text)
    assert http.post("/settings/projects/add", data={"name": " ", "id": agent.id}).status_code == 400
