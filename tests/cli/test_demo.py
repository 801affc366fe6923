import re
import subprocess

import httpx2

from tests.support.ports import free_port
from tests.support.server import CLAIMBOARD, environment
from tests.support.sessions import handed_key


def test_the_demo_shows_the_whole_loop_on_a_scratch_board(tmp_path):
    real, scratch = tmp_path / "real", tmp_path / "scratch"
    scratch.mkdir()
    env = environment(data_dir=real, database_url=f"sqlite:///{real}.db") | {"TMPDIR": str(scratch)}
    command = [CLAIMBOARD, "demo", "--unattended", "--port", str(free_port())]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            entrance = next(
                found[0] for line in demo.stdout if (found := re.search(r"http\S+demo_\w+", line))
            )
            with httpx2.Client(follow_redirects=True) as browser:
                page = browser.get(entrance)
                form = {"session_key": handed_key(page)}
                assert "Signed out" in browser.post(page.url.join("/signout"), data=form).text
                assert 'href="/board"' in browser.get(entrance).text
                page = browser.get(page.url.join("/board"))
            said = demo.stdout.read()
        except BaseException:
            demo.terminate()
            raise
    assert (demo.returncode, page.status_code, page.url.path) == (0, 200, "/board")
    for scene in (
        "is refused: T-1 is held by Flaky",
        "reads what the stale run left: Copied 4,000",
        "Answer Fixer's question",
        "Researcher says: About 420",
        "Taking the approved step: Deploy version 2.0",
        "That is the whole loop",
    ):
        assert scene in said
    assert (list(tmp_path.glob("real*")), list(scratch.iterdir())) == ([], [])
