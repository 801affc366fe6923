from playwright.sync_api import expect

from tests.support.attachments import PNG, attach
from tests.support.sessions import signed_in_http

PAGE = b"<!doctype html><script>alert(1)</script>"
SVG = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"


def test_a_screenshot_shows_in_the_review_and_files_come_and_go_on_the_task(
    visit, server, live, check_page, tmp_path
):
    key = live.person.add("Redraw the Inbox", needsReview=True)
    attach(
        server.board, live.rival, PNG, "before the rework.png", runId=(old := live.rival.claim(key))["runId"]
    )
    live.rival.release_task(**old)
    lease = live.agent.claim(key)
    live.agent.complete_task(**lease, outcome="The Inbox is redrawn.")
    page = visit(f"/inbox?task={key}")
    attach(server.board, live.agent, PNG, "shot.png", runId=lease["runId"])  # As a runner does, afterwards.
    picture = page.locator(".inbox-item img")
    expect(picture).to_have_attribute("alt", "shot.png, at full size")
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    expect(picture).to_be_in_viewport()
    check_page(page)

    page = visit(f"/tasks/{key}")
    name = f"<img src=x>&{'long' * 20}.html"
    (tmp_path / name).write_bytes(PAGE)
    (tmp_path / "huge.bin").write_bytes(bytes(10 * 2**20 + 1))
    page.get_by_label("Attach files").set_input_files([tmp_path / name, tmp_path / "huge.bin"])
    expect(page.locator("#toast")).to_have_text("huge.bin is over 10 MiB.")
    with page.expect_download() as saved:
        page.get_by_role("link", name=name).click()
    assert saved.value.path().read_bytes() == PAGE
    expect(page.locator("#attachments img")).to_have_count(2)
    check_page(page)

    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Remove shot.png").click()
    expect(page.locator("#attachments img")).to_have_count(1)
    visit("/settings/limits").get_by_role("link", name="See and remove attachments").click()
    check_page(page)
    page.get_by_role("button", name="Remove before the rework.png").click()
    expect(page.get_by_text("in 1 of 5,000 files")).to_be_visible()


def test_no_door_serves_a_file_as_a_page_or_to_a_stranger(server, live, http):
    key, other = live.person.add(), server.workspace()

    def rest(method, path, member=live.agent, **more):
        headers = {"Authorization": f"Bearer {member.token}"} | more.pop("headers", {})
        return server.http.request(method, f"/api/v1/attachments{path}", headers=headers, **more)

    def upload(content, claimed="image/png", name='é"; x.html'):
        query = {"taskId": key, "name": name}
        return rest("POST", "", params=query, content=content, headers={"Content-Type": claimed})

    for content, claimed, served, disposition in [
        (PAGE, "text/html", "application/octet-stream", "attachment"),
        (SVG, "image/svg+xml", "application/octet-stream", "attachment"),
        (PAGE + PNG, "image/png", "application/octet-stream", "attachment"),
        (PNG + PAGE, "text/html", "image/png", "inline"),
        (b"[" + b"0," * (5 * 2**20 - 1) + b"]", "application/json", "application/octet-stream", "attachment"),
    ]:
        id = upload(content, claimed).json()["attachmentId"]
        for answer in (rest("GET", f"/{id}"), http.get(f"/tasks/attachments/{id}")):
            assert (answer.content, answer.headers["content-type"]) == (content, served)
            assert (
                answer.headers["content-disposition"]
                == f"{disposition}; filename*=UTF-8''%C3%A9%22%3B%20x.html"
            )
            assert answer.headers["x-content-type-options"] == "nosniff"
            assert answer.headers["content-security-policy"].endswith("; sandbox")

    assert upload(iter([content, b"!"])).json()["error"] == "too_large"
    assert upload(b"--", "multipart/form-data; boundary=x").json()["error"] == "invalid_argument"
    assert rest("GET", f"/{id}", other.person).status_code == 404
    assert server.http.get(f"/api/v1/attachments/{id}").status_code == 401
    assert server.http.get(f"/tasks/attachments/{id}").status_code == 303
    with signed_in_http(server, other.person) as stranger:
        assert stranger.get(f"/tasks/attachments/{id}").status_code == 404
        assert stranger.post(f"/tasks/attachments/{id}/remove").status_code == 404
    del http.headers["X-Session-Key"]
    forged = http.post(
        f"/tasks/attachments?taskId={key}&name=a",
        content=b"x",
        headers={"Content-Type": "application/octet-stream"},
    )
    assert forged.status_code == 403
