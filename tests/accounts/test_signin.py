import re
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from claimboard.api.web import assets, site
from claimboard.api.web.session import KEY_HEADER, cookie_name
from claimboard.board.authentication import credentials, recovery, sessions
from tests.support.sessions import handed_key, new_session
from tests.support.workspace import refused

PASSWORD = "café on the corner"


def path(url):
    return urlsplit(url).path


def is_signed_in(browser):
    return {200: True, 303: False}[browser.get("/settings").status_code]


def keep_key(browser, answer):
    browser.headers[KEY_HEADER] = handed_key(answer)


@pytest.fixture
def owner(workspace, new_visitor):
    """A browser in which the owner has just chosen PASSWORD."""
    browser = new_visitor()
    link = recovery.password_link(workspace.board, workspace.name, None)
    keep_key(browser, browser.post(path(link.url), data={"name": "owner", "password": PASSWORD}))
    return browser


@pytest.fixture
def attempt(workspace):
    def attempt(browser, password=PASSWORD, name="owner", address="/signin", **options):
        form = {"workspace": workspace.name, "name": name, "password": password}
        return browser.post(address, data=form, **options)

    return attempt


def test_a_person_signs_in_by_name_or_email_however_it_is_typed(owner, person, attempt, new_visitor):
    person.update_account(email="Ann@example.com")
    for name, password in (" OWNER ", PASSWORD), ("ann@EXAMPLE.com", "cafe\u0301 on the corner"):
        browser = new_visitor()
        cookie = attempt(browser, password, name).headers["set-cookie"]
        assert is_signed_in(browser)
        assert "HttpOnly" in cookie
        assert "SameSite=lax" in cookie


def test_a_wrong_password_name_or_workspace_look_the_same(owner, attempt, stranger):
    elsewhere = stranger.post("/signin", data={"workspace": "another", "name": "owner", "password": PASSWORD})
    for answer in attempt(stranger, "not the password"), attempt(stranger, name="agent"), elsewhere:
        assert answer.status_code == 401
        assert "That name and password do not match." in answer.text
    assert attempt(stranger, name="nul\0").status_code == 400
    assert not is_signed_in(stranger)


def test_attempts_are_throttled_even_at_once_and_across_processes(
    owner, attempt, new_visitor, proxied, clock
):
    guesser = new_visitor()
    with ThreadPoolExecutor(8) as pool:
        addresses = ["/signin", f"{proxied.url}/signin"] * 4
        answers = list(pool.map(lambda address: attempt(guesser, "a guess", address=address), addresses))
    assert sorted(answer.status_code for answer in answers) == [401] * 5 + [429] * 3
    assert attempt(guesser).headers["Retry-After"] == "180"
    assert attempt(new_visitor()).status_code == 200, "one stranger must not lock the person out"
    clock.advance(minutes=3)
    assert attempt(guesser).status_code == 200


def test_sign_in_leads_back_to_the_page_but_never_to_another_site(owner, stranger, attempt):
    sent_to = stranger.get("/settings/tokens?cursor=x").headers["location"]
    assert owner.get(sent_to).headers["location"] == "/settings/tokens?cursor=x"
    for other in "//example.com", "/\\example.com", "https://example.com", "/\t/example.com":
        assert owner.get("/signin", params={"next": other}).headers["location"] == "/inbox"
        assert 'href="/inbox" data-session-key' in attempt(stranger, params={"next": other}).text


def test_a_session_ends_by_signing_out_and_after_thirty_days(app, owner, owners_browser, stranger, clock):
    stranger.cookies.update(owner.cookies)
    owner.post("/signout")
    assert not is_signed_in(stranger)
    assert is_signed_in(owners_browser)
    clock.advance(hours=30 * 24)
    assert not is_signed_in(owners_browser)


def test_a_session_is_no_token_and_a_token_is_no_session(app, person, stranger, owners_browser):
    assert owners_browser.get("/api/v1/whoami").status_code == 401
    key = new_session(app, person)
    for secret in key, sessions.cookie_for(key):
        bearer = {"Authorization": f"Bearer {secret}"}
        assert stranger.get("/api/v1/whoami", headers=bearer).status_code == 401
        assert stranger.post("/api/mcp", headers=bearer).status_code == 401
    stranger.cookies.set(cookie_name(app.settings), person.token)
    assert not is_signed_in(stranger)


def test_the_cookie_goes_to_every_page_but_not_to_another_ports_callback(app, owner):
    def carries_session(address):
        return cookie_name(app.settings) in owner.build_request("GET", address).headers.get("cookie", "")

    for other in "/", "/callback", "/oauth/callback", "/assets/main.js":
        assert not carries_session(f"http://127.0.0.1:49152{other}")
    pages = {route.path for module in site.PAGES if module is not assets for route in module.router.routes}
    assert {page for page in pages if not carries_session(page)} == {"/", "/join/{token}"}
    owner.post("/signout")
    assert not any(map(carries_session, pages))


def test_a_post_needs_our_own_origin(owner, person, attempt, stranger):
    foreign, form = {"Origin": "http://127.0.0.1:1"}, {"name": "renamed"}
    assert owner.post("/settings/account", data=form, headers=foreign).status_code == 403
    assert attempt(stranger, headers=foreign).status_code == 403
    assert person.get_account()["name"] == "owner"
    assert owner.post("/settings/account", data=form).headers["location"] == "/settings"


def test_a_copied_cookie_posts_nowhere_and_no_page_tells_it_the_key(
    app, owner, owners_browser, stranger, client
):
    name, key = cookie_name(app.settings), owner.headers[KEY_HEADER]
    cookie = owner.cookies.get(name, path="/inbox")
    stranger.headers["Cookie"] = f"{name}={cookie}"
    assert is_signed_in(stranger)
    routes = [route for module in site.PAGES for route in module.router.routes]
    pages, forms = (
        {re.sub(r"{\w+}", "1", route.path) for route in routes if method in route.methods}
        for method in ("GET", "POST")
    )
    assert {"/settings/tokens", "/settings/password", "/oauth/authorize", "/push/subscribe"} < forms
    assert (
        stranger.post("/tasks/attachments", data={"session_key": key}).status_code == 400
    )  # It takes no form.
    as_a_file = {"Content-Type": "application/octet-stream"}
    assert stranger.post("/tasks/attachments", content=b"A file", headers=as_a_file).status_code == 403
    for address in forms - {"/signin", "/join/1", "/tasks/attachments"}:
        assert stranger.post(address).status_code == 403, address
        for guess in cookie, owners_browser.headers[KEY_HEADER], "é":
            answer = stranger.post(address, data={"session_key": guess})
            assert answer.headers["location"] == "/signin?next=", address
    for address in pages - {"/live"} | {client.address()}:
        answer = stranger.get(address)
        assert key not in f"{answer.headers.raw} {answer.text}", address
    assert owner.post("/settings/account", data={"name": "renamed"}).headers["location"] == "/settings"


def test_a_session_that_was_stored_without_a_key_opens_nothing(app, workspace, person, stranger):
    cookie, _ = workspace.apply(lambda tx: credentials.issue_token(tx, person.id, kind="session"))
    stranger.cookies.set(cookie_name(app.settings), cookie)
    assert not is_signed_in(stranger)
    assert stranger.get("/api/v1/whoami", headers={"Authorization": f"Bearer {cookie}"}).status_code == 401


@pytest.mark.parametrize("host", ["example.com", "example.com@127.0.0.1", '127.0.0.1/"'])
def test_no_route_answers_to_a_foreign_host(stranger, host):
    for address in "/signin", "/.well-known/oauth-authorization-server", "/static/app.js", "/api/mcp":
        assert stranger.get(address, headers={"Host": host}).status_code == 403


def test_pages_have_a_strict_policy_and_calls_do_without(stranger):
    policy = stranger.get("/signin").headers["Content-Security-Policy"]
    assert {"default-src 'none'", "frame-ancestors 'none'", "form-action 'self'"} <= set(policy.split("; "))
    assert "unsafe" not in policy
    assert "Content-Security-Policy" not in stranger.get("/api/v1/whoami").headers


def test_behind_https_the_cookie_is_secure_and_addresses_are_public(owner, attempt, proxied, new_visitor):
    browser = new_visitor(proxied.url)
    answer = attempt(browser, headers={"Origin": "https://board.example.com"})
    assert re.match("__Host-claimboard=.*; Secure", answer.headers["set-cookie"])
    assert "Strict-Transport-Security" in answer.headers
    assert "Go to https://board.example.com" in attempt(browser, headers={"Origin": proxied.url}).text
    assert (
        browser.get("/.well-known/oauth-authorization-server").json()["issuer"] == "https://board.example.com"
    )


def test_changing_the_password_needs_the_old_one_and_ends_other_sessions(
    owner, owners_browser, attempt, stranger
):
    change = {"password": "another long password"}
    assert owner.post("/settings/password", data=change | {"current": "wrong"}).status_code == 400
    assert is_signed_in(owners_browser)
    keep_key(owner, owner.post("/settings/password", data=change | {"current": PASSWORD}))
    assert is_signed_in(owner)
    assert not is_signed_in(owners_browser)
    assert attempt(stranger).status_code == 401
    assert attempt(stranger, "another long password").status_code == 200


def test_an_invitation_survives_a_preview_and_mistakes_and_admits_one_person(person, new_visitor):
    link, guest = path(person.invite_person(name="Ben")["url"]), new_visitor()
    assert 'value="Ben"' in guest.get(link).text
    assert "at least 12 characters" in guest.post(link, data={"name": "Ben", "password": "short"}).text
    assert "already" in guest.post(link, data={"name": "Owner", "password": PASSWORD}).text

    def join(name):
        return new_visitor().post(link, data={"name": name, "password": PASSWORD}).status_code

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(join, ["Ben", "Bea"])) == [200, 404]
    assert [(each["isOwner"], each["hasPassword"]) for each in person.list_people()["people"]] == [
        (False, True),
        (True, False),
    ]


def test_an_invitation_can_be_withdrawn_and_expires(person, stranger, clock):
    withdrawn, left = person.invite_person(name="Ben"), person.invite_person(name="Cai")
    person.withdraw_invitation(linkId=withdrawn["linkId"])
    assert [each["name"] for each in person.list_invitations()["invitations"]] == ["Cai"]
    assert stranger.get(path(withdrawn["url"])).status_code == 404
    clock.advance(hours=7 * 24)
    assert stranger.get(path(left["url"])).status_code == 404
    assert person.list_invitations()["invitations"] == []


def test_a_removed_person_has_no_way_back_in(workspace, person, attempt, stranger):
    ben = workspace.member("person", "Ben")
    stranger.post(
        path(person.create_password_link(id=ben.id)["url"]), data={"name": "Ben", "password": PASSWORD}
    )
    spare = person.create_password_link(id=ben.id)
    assert is_signed_in(stranger)
    person.remove_person(id=ben.id)
    assert not is_signed_in(stranger)
    assert attempt(stranger, name="Ben").status_code == 401
    assert stranger.get(path(spare["url"])).status_code == 404


def test_recovery_replaces_the_password_and_ends_sessions_and_older_links(
    owner, workspace, attempt, stranger
):
    older, newer = (
        path(recovery.password_link(workspace.board, workspace.name, "Owner").url) for _ in range(2)
    )
    stranger.post(newer, data={"name": "ignored", "password": "another long password"})
    assert is_signed_in(stranger)
    assert not is_signed_in(owner)
    assert attempt(owner).status_code == 401
    assert owner.get(older).status_code == 404
    assert workspace.person.get_account()["name"] == "owner"


def test_the_database_holds_no_secret(owner, workspace):
    link = workspace.person.invite_person(name="Ben")["url"]
    tables = ("passwords", "join_links", "credentials", "events")
    stored = str(
        [workspace.rows(f"SELECT * FROM {table} WHERE workspace_id = :workspace") for table in tables]
    )
    assert "$argon2id$" in stored
    cookies = [cookie.value for cookie in owner.cookies.jar]
    for secret in PASSWORD, link.rpartition("/")[2], owner.headers[KEY_HEADER], *cookies:
        assert secret not in stored


def test_a_join_that_is_sent_twice_signs_its_own_person_in(workspace, person, new_visitor):
    link = path(person.invite_person(name="Ben")["url"])
    form = {"workspace": workspace.name, "name": "Ben", "password": PASSWORD}
    browsers = [new_visitor(), new_visitor()]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda browser: browser.post(link, data=form), browsers))
    assert all(map(is_signed_in, browsers))
    assert "does not work" in new_visitor().post(link, data=form | {"password": "another long password"}).text
    assert len(person.list_people()["people"]) == 2


def test_a_second_invitation_ends_with_joining_and_with_removal(workspace, person, stranger):
    names = ("Ben", "BEN", "Benjamin", "Cai", "Dee")
    links = {name: path(person.invite_person(name=name)["url"]) for name in names}
    stranger.post(links["Ben"], data={"name": "Benjamin", "password": PASSWORD})
    person.remove_person(id=workspace.member("person", "Cai").id)
    assert [name for name, link in links.items() if stranger.get(link).status_code == 200] == ["Dee"]


def test_nobody_joins_or_is_invited_under_anothers_address(person, stranger):
    person.update_account(email="ann@example.com")
    link = path(person.invite_person(name="Ben")["url"])
    answer = stranger.post(link, data={"name": "Ann@Example.com", "password": PASSWORD})
    assert (answer.status_code, "already signs in as" in answer.text) == (409, True)
    with refused("name_taken"):
        person.invite_person(name="ann@example.com")


def test_a_new_password_lifts_the_lockout_at_every_address(owner, workspace, attempt, new_visitor, stranger):
    for guesser in stranger, *(new_visitor() for _ in range(5)):
        assert [attempt(guesser, "a guess").status_code for _ in range(5)] == [401] * 5
    assert (attempt(stranger).status_code, attempt(new_visitor()).status_code) == (429, 429)
    link = recovery.password_link(workspace.board, workspace.name, None)
    new_visitor().post(path(link.url), data={"name": "owner", "password": PASSWORD})
    assert attempt(stranger).status_code == 200


def test_only_the_servers_own_machine_is_shown_its_paths(app, stranger, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["/opt/board/bin/claimboard", "serve"])
    assert "admin link" in stranger.get("/signin").text
    assert sys.argv[0] not in stranger.get("/signin").text
    del stranger.headers["X-Forwarded-For"]
    assert f"{sys.argv[0]} admin link" in stranger.get("/signin").text


def test_a_page_keeps_a_hint_that_names_a_setting_and_shows_no_pattern(owners_browser):
    for address, form, words in [
        (
            "/settings/webhooks",
            {"url": "http://127.0.0.1:1/hook"},
            "public address. Use a public address, or start the server with this one in CLAIMBOARD_FETCH_ALLOW.",
        ),
        ("/settings/account", {"name": "owner", "email": "ann"}, "Email: must be one address, such as"),
    ]:
        assert words in owners_browser.post(address, data=form).text
