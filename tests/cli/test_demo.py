import re
import subprocess
import threading

import httpx2
import pytest

from claimboard.cli.demo.script import BILLING, RELEASE, Script
from tests.support.ports import free_port
from tests.support.server import CLAIMBOARD, environment
from tests.support.sessions import handed_key
from tests.support.waiting import eventually


def test_the_demo_shows_the_whole_loop_on_a_scratch_board(tmp_path):
    real, scratch = tmp_path / "real", tmp_path / "scratch"
    scratch.mkdir()
    env = environment(data_dir=real, database_url=f"sqlite:///{real}.db") | {"TMPDIR": str(scratch)}
    env["XDG_STATE_HOME"] = f"{real}-state"
    command = [CLAIMBOARD, "demo", "--unattended", "--port", str(free_port())]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            entrance = next(
                found[0] for line in demo.stdout if (found := re.search(r"http\S+demo_\w+", line))
            )
            with httpx2.Client(follow_redirects=True) as browser:
                page = browser.get(entrance)
                form = {"session_key": handed_key(page)}
                signed_out = browser.post(page.url.join("/signout"), data=form).text
                assert "Open the link that <code>claimboard demo</code> printed" in signed_out
                assert 'href="/board"' in browser.get(entrance).text
                page = browser.get(page.url.join("/board"))
            said = demo.stdout.read()
        except BaseException:
            demo.terminate()
            raise
    assert (demo.returncode, page.status_code, page.url.path) == (0, 200, "/board")
    assert "This is a demo" in page.text
    for scene in (
        "is refused: T-1 is held by Flaky",
        "reads what the stale run left: Copied 4,000",
        "Answer Fixer's question",
        "Researcher says: About 420",
        "Taking the approved step: Deploy version 2.0",
        "claims T-5, and gets a working tree",
        "T-7 fails its tests",
        "conflicts with what has landed",
        "+    return paid if days <= 30 else 0",
        "That is the whole loop",
    ):
        assert scene in said
    assert sorted(re.findall(r"lands (T-\d) on main", said)) == ["T-5", "T-6", "T-7"]
    assert len(re.findall(r"(?m)^ +[0-9a-f]{7} ", said)) == 4, "A commit for each, after the first"
    assert (list(tmp_path.glob("real*")), list(scratch.iterdir())) == ([], [])


@pytest.mark.parametrize("way_on", ["restore", "do without"])
def test_the_demo_goes_on_after_its_question_is_dropped(live, capsys, way_on):
    person, said = live.person, []

    def waiting(kind):
        return eventually(lambda: [item for item in person.get_inbox()["items"] if item["kind"] == kind])[0]

    def has_said(words):
        said.append(capsys.readouterr().out)
        return words in "".join(said)

    story = threading.Thread(target=Script(live.member, unattended=False, beat=0.05).play, daemon=True)
    story.start()
    try:
        eventually(lambda: has_said("is refused: T-1 is held by Flaky"))
        person.update_task(id=BILLING, status="todo")  # In place of the lease's running out.
        waiting("question")
        person.review_task(id=BILLING, decision="drop")
        eventually(lambda: has_said("restore it, and Fixer goes on"))
        if way_on == "restore":
            person.update_task(id=BILLING, status="todo")
            person.answer_question(questionId=waiting("question")["questionId"], answer="Keep them")
        else:
            person.update_task(id=RELEASE, dependsOn=[])
        receipt = waiting("review")["receiptId"]
        person.review_task(id=RELEASE, receiptId=receipt, decision="accept", approveNextStep=False)
        eventually(lambda: has_said("That is the whole loop"))
        assert person.status(BILLING) == ("done" if way_on == "restore" else "dropped")
    finally:
        for agent in person.agent_list()["agents"]:
            person.remove_agent(id=agent["id"])
