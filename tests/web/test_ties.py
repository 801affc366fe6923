"""Cards that share a position, in a browser, on each database."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn
from playwright.sync_api import expect

from claimboard.api.app import create_app
from claimboard.runtime.diagnosis import Examiner
from tests.support.pages import done
from tests.support.ports import free_port
from tests.support.sessions import sign_in
from tests.support.waiting import eventually


class Pages:
    """The app alone, on this process's board. Moving cards needs no Temporal."""

    def __init__(self, board):
        self.board, self.settings, self.port = board, board.settings, free_port()
        self.url = f"http://127.0.0.1:{self.port}"


@pytest.fixture
def pages(board):
    pages = Pages(board)
    app = create_app(board, "unused", Examiner(board).findings)
    config = uvicorn.Config(app, port=pages.port, lifespan="off", log_config=None, ws="none")
    serving = uvicorn.Server(config)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(serving.run)
        try:
            eventually(lambda: serving.started)
            yield pages
        finally:
            serving.should_exit = serving.force_exit = True


def test_the_board_and_the_agents_agree_on_tied_cards(pages, open_page, person, agent):
    keys = [person.add(title, project="shop") for title in "ABC"]
    page = sign_in(open_page(), pages, person)
    page.goto(f"{pages.url}/board")
    a, b, c = (page.locator(f"#card-{key}") for key in keys)
    to_do = page.get_by_role("region", name="To do")

    def assert_order(titles):
        expect(to_do.get_by_role("link")).to_have_text(list(titles))
        for within in ({}, {"project": "shop"}):
            assert [task["title"] for task in agent.get_my_work(**within)["ready"]] == list(titles)
            assert [card["title"] for card in agent.get_board_state(**within)["cards"]["todo"]] == list(
                titles
            )

    a.drag_to(page.get_by_role("region", name="Backlog"))
    done(page, "T-1 is in the backlog")
    c.drag_to(b, target_position={"x": 40, "y": 5})
    done(page, "T-3 is moved")
    a.drag_to(to_do)
    done(page, "T-1 is up for taking")
    assert [person.get_task(id=key)["task"]["position"] for key in keys] == [1, 2, 1]
    assert_order("ACB")

    b.drag_to(c, target_position={"x": 40, "y": 5})
    done(page, "T-2 is moved")
    assert_order("ABC")
    assert [agent.start_task()["task"]["title"] for _ in keys] == list("ABC")
