import random
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from authlib.oauth2.rfc8414 import AuthorizationServerMetadata

from claimboard.board.authentication.oauth import clients
from claimboard.board.storage import pruning
from tests.support.oauth import CALLBACK, OAuthClient, returned
from tests.support.sessions import signed_in_http
from tests.support.workspace import Workspace


@pytest.fixture
def tokens(client, owners_browser, agent):
    return client.connect(owners_browser, agent)


def error(response):
    assert response.status_code in (400, 401), response.text
    return response.json()["error"]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_refused_call_leads_to_the_metadata_under_the_name_that_was_used(app, stranger, host):
    stranger.headers["Host"] = f"{host}:{app.settings.port}"
    origin = f"http://{stranger.headers['Host']}"
    challenge = stranger.post("/api/mcp").headers["WWW-Authenticate"]
    resource = stranger.get(re.search(f'resource_metadata="{origin}(.*?)"', challenge)[1]).json()
    assert (resource["resource"], resource["authorization_servers"]) == (f"{origin}/api/mcp", [origin])
    metadata = AuthorizationServerMetadata(stranger.get("/.well-known/oauth-authorization-server").json())
    metadata.validate()
    assert metadata["issuer"] == origin
    assert "none" in metadata["token_endpoint_auth_methods_supported"]


def test_consent_creates_an_agent_and_offers_it_at_the_next_sign_in(
    app, client, owners_browser, stranger, person
):
    assert 'value="test-client"' in owners_browser.get(client.address()).text
    answer = returned(
        owners_browser.post(client.address(), data={"decision": "allow", "act_as": "new", "name": "Zed"})
    )
    assert (answer["state"], answer["iss"]) == ("the state", app.url)
    issued = client.exchange(answer["code"])
    assert issued.headers["Cache-Control"] == "no-store"
    [connection] = person.list_tokens(kind="oauth")["tokens"]
    key = person.add()
    client.call(issued.json()["access_token"], "start_task")
    assert person.get_task(id=key)["task"]["assignee"] == connection["memberId"]

    client.revoke(issued.json()["refresh_token"])
    page = owners_browser.get(OAuthClient(stranger).address()).text
    assert 'value="existing" checked' in page
    assert f'value="{connection["memberId"]}" selected' in page


def test_a_token_never_has_a_persons_rights(board, client, tokens, owners_browser, person, stranger):
    for not_ours in person, Workspace(board).agent:
        form = {"decision": "allow", "act_as": "existing", "agent": not_ours.id}
        assert owners_browser.post(client.address(), data=form).status_code == 404
    assert "forbidden" in client.call(tokens["access_token"], "get_inbox").text
    bearer = {"Authorization": f"Bearer {tokens['access_token']}"}
    assert stranger.get("/api/v1/whoami", headers=bearer).status_code == 401


def test_only_an_access_token_opens_the_endpoint_and_only_for_an_hour(
    client, tokens, owners_browser, agent, clock
):
    for other in tokens["refresh_token"], client.approve(owners_browser, agent):
        assert 'error="invalid_token"' in client.call(other).headers["WWW-Authenticate"]
    assert error(client.refresh({"refresh_token": tokens["access_token"]})) == "invalid_grant"
    assert client.works(tokens)
    clock.advance(hours=1)
    assert not client.works(tokens)


def test_denying_or_a_taken_name_issues_nothing(client, owners_browser, person):
    assert (
        returned(owners_browser.post(client.address(), data={"decision": "deny"}))["error"] == "access_denied"
    )
    taken = owners_browser.post(
        client.address(), data={"decision": "allow", "act_as": "new", "name": "Agent"}
    )
    assert "already called" in taken.text
    assert person.list_tokens(kind="oauth")["tokens"] == []


def test_consent_needs_a_session_and_its_key(client, stranger, owners_browser, agent):
    assert stranger.get(client.address(response_type="token")).headers["location"].startswith("/signin?next=")
    stranger.cookies.update(owners_browser.cookies)
    assert stranger.post(client.address(), data={"decision": "allow", "agent": agent.id}).status_code == 403


def test_a_faulty_request_goes_back_to_a_local_client_with_its_state(app, client, owners_browser):
    for changes, code in [
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://example.com/api/mcp"}, "invalid_target"),
    ]:
        answer = returned(owners_browser.get(client.address(**changes)))
        assert (answer["error"], answer["state"], answer["iss"]) == (code, "the state", app.url)


def test_the_server_is_no_open_redirect(stranger, owners_browser):
    client = OAuthClient(stranger, redirect_uris=["https://example.com/back", CALLBACK])
    for changes in [
        {"code_challenge": "short"},
        {"client_id": "unknown\0"},
        {"redirect_uri": None},
        *({"redirect_uri": other} for other in (
            "https://example.com/back/", "https://example.com:444/back", "http://127.0.0.1:1/other",
            "http://127.0.0.1:1@example.com/callback", "http://127.0.0.1.example.com/callback", "http://[",
        )),
    ]:  # fmt: skip
        page = owners_browser.get(client.address(**changes))
        assert (page.status_code, "cannot be connected" in page.text) == (400, True), changes


def test_a_client_may_register_as_cursor_does_and_use_any_loopback_port(stranger, owners_browser, agent):
    own = ["cursor://anysphere.cursor-mcp/oauth/callback", "https://example.com/back", "http://localhost/cb"]
    client = OAuthClient(
        stranger, redirect_uris=own, grant_types=["authorization_code", "other"], scope="openid"
    )
    for client.redirect_uri in *own[:2], "http://localhost:50123/cb":
        assert client.works(client.connect(owners_browser, agent))


def test_registration_refuses_what_is_unsafe_or_malformed(stranger):
    for address in (
        "javascript:alert(1)", "JavaScript://x/%0aalert(1)", "data:text/html,x", "file:///x", "http://example.com/",
        "https://example.com/#x", "https://a@example.com/", "https://example.com\\.x/", "https:/x", "/x", "http://[",
    ):  # fmt: skip
        answer = OAuthClient(stranger, redirect_uris=[address]).registration
        assert answer["error"] == "invalid_redirect_uri", address
    answer = OAuthClient(stranger, token_endpoint_auth_method="other").registration
    assert answer["error"] == "invalid_client_metadata"
    assert error(stranger.post("/oauth/register", content=b"\xff[")) == "invalid_client_metadata"


def test_a_clients_name_stays_text(stranger, owners_browser):
    page = owners_browser.get(OAuthClient(stranger, client_name="<b>Bold\u202e\0\n</b>").address())
    assert "Connect &lt;b&gt;Bold &lt;/b&gt;?" in page.text


def test_registrations_are_throttled_and_only_approved_ones_are_kept_for_good(
    client, tokens, new_visitor, monkeypatch, clock, owners_browser
):
    flooder = new_visitor()
    unapproved = OAuthClient(flooder)
    clock.advance(1)
    monkeypatch.setattr(clients, "MOST_UNAPPROVED", 5)
    errors = [OAuthClient(flooder).registration.get("error") for _ in range(60)]
    assert errors == [None] * 59 + ["rate_limited"]
    assert owners_browser.get(unapproved.address()).status_code == 400
    assert client.refresh(tokens).status_code == 200


def test_a_client_with_a_secret_must_show_it_and_still_needs_pkce(stranger, owners_browser, agent):
    client = OAuthClient(stranger, token_endpoint_auth_method=None)
    secret, code = client.registration["client_secret"], client.approve(owners_browser, agent)
    assert error(client.exchange(code)) == "invalid_client"
    assert error(client.exchange(code, client_secret="wrong")) == "invalid_client"
    assert error(client.exchange(code, client_secret=secret, code_verifier=None)) == "invalid_request"
    tokens = client.exchange(code, auth=(client.id, secret)).json()
    assert client.works(client.refresh(tokens, client_secret=secret).json())


def test_a_code_is_bound_to_its_request_and_lasts_ten_minutes(client, owners_browser, agent, stranger, clock):
    code, late = client.approve(owners_browser, agent), client.approve(owners_browser, agent)
    for changes, expected in [
        ({"code_verifier": "x" * 43}, "invalid_grant"),
        ({"redirect_uri": "http://127.0.0.1:1/callback"}, "invalid_grant"),
        ({"client_id": OAuthClient(stranger).id}, "invalid_grant"),
        ({"resource": "https://example.com/api/mcp"}, "invalid_target"),
        ({"code_verifier": [client.verifier] * 2}, "invalid_request"),
        ({"grant_type": 'pass"word'}, "unsupported_grant_type"),
    ]:
        assert error(client.exchange(code, **changes)) == expected, changes
    assert client.works(client.exchange(code, resource=f"{client.resource}/").json())
    clock.advance(minutes=10)
    assert error(client.exchange(late)) == "invalid_grant"


def test_a_code_used_twice_ends_what_it_gave(client, owners_browser, agent):
    code = client.approve(owners_browser, agent)
    tokens = client.exchange(code).json()
    assert error(client.exchange(code)) == "invalid_grant"
    assert not client.works(tokens)


def test_processes_that_refresh_at_once_all_keep_the_connection(client, tokens, person, clock):
    with ThreadPoolExecutor(4) as pool:
        raced = list(
            pool.map(lambda _: client.refresh(tokens, scope="agent offline_access").json(), range(4))
        )
    assert len({each["refresh_token"] for each in (*raced, tokens)}) == 5
    clock.advance(hours=2)
    assert all(client.works(client.refresh(each).json()) for each in raced)
    assert len(person.list_tokens(kind="oauth")["tokens"]) == 1


def test_any_order_of_refreshes_works_until_one_is_a_late_reuse(client, tokens, clock):
    chance, issued, spent_at = random.Random(1), [tokens], {}
    while True:
        clock.advance(chance.choice([0, 10, 20, 30]))
        held = chance.choice(issued)
        answer = client.refresh(held)
        if clock.now > spent_at.setdefault(held["refresh_token"], clock.now) + 60:
            break
        issued.append(answer.json())
        assert client.works(issued[-1])
    assert len(issued) > 4
    assert error(answer) == "invalid_grant"
    assert not client.works(issued[-1])
    assert error(client.refresh(issued[-1])) == "invalid_grant"


def test_a_connection_lasts_while_it_is_used_and_its_agent_is_remembered_after(
    app, board, workspace, client, tokens, clock
):
    for _ in range(2):
        clock.advance(hours=89 * 24)
        tokens = client.refresh(tokens).json()
    assert client.works(tokens)
    clock.advance(hours=90 * 24)
    assert error(client.refresh(tokens)) == "invalid_grant"
    clock.advance(hours=7 * 24)
    more = True
    while more:
        with board.transaction(None) as tx:
            more = pruning.prune(tx)
    for table in "oauth_tokens", "oauth_connections":
        assert workspace.rows(f"SELECT * FROM {table} WHERE workspace_id = :workspace") == []
    with signed_in_http(app, workspace.person) as browser:
        assert f'value="{workspace.agent.id}" selected' in browser.get(client.address()).text


@pytest.mark.parametrize(
    "how", ["access_token", "refresh_token", "settings", "approver removed", "agent removed"]
)
def test_revoking_cuts_the_client_off(app, workspace, client, person, agent, how):
    ben = workspace.member("person", "Ben")
    with signed_in_http(app, ben) as browser:
        tokens = client.connect(browser, agent)
    assert client.works(tokens)
    if how == "settings":
        person.revoke_token(tokenId=person.list_tokens(kind="oauth")["tokens"][0]["tokenId"])
    elif how == "agent removed":
        person.remove_agent(id=agent.id)
    elif how == "approver removed":
        person.remove_person(id=ben.id)
    else:
        assert client.revoke(tokens[how]).status_code == 200
    assert not client.works(tokens)
    assert error(client.refresh(tokens)) == "invalid_grant"


def test_another_client_can_neither_refresh_nor_revoke(client, tokens, stranger):
    other = OAuthClient(stranger)
    assert error(other.refresh(tokens)) == "invalid_grant"
    assert error(other.revoke(tokens["access_token"])) == "invalid_grant"
    assert other.revoke("unknown").status_code == 200
    assert client.works(tokens)


def test_plain_http_to_another_machine_is_refused_with_the_remedy(client, stranger, owners_browser):
    host = {"Host": "192.0.2.1:8700"}  # Only the header: the request still goes to the tests' own app.
    for document in ("protected-resource", "protected-resource/api/mcp", "authorization-server"):
        answer = stranger.get(f"/.well-known/oauth-{document}", headers=host | {"Accept": "application/json"})
        assert (answer.status_code, "needs HTTPS" in answer.text) == (404, True)
    assert "needs HTTPS" in stranger.post("/oauth/register", json=client.metadata, headers=host).text
    assert "needs HTTPS" in stranger.post("/oauth/token", headers=host).text
    assert "needs HTTPS" in owners_browser.get(client.address(), headers=host).text
    assert "cannot sign in through the browser" in owners_browser.get("/connect", headers=host).text


def test_allowing_twice_makes_one_agent_and_one_row(client, owners_browser, person, stranger):
    form = {"decision": "allow", "act_as": "new", "name": "builder"}
    first, _ = (returned(owners_browser.post(client.address(), data=form))["code"] for _ in range(2))
    assert client.works(client.exchange(first).json())
    assert [row["memberName"] for row in person.list_tokens(kind="oauth")["tokens"]] == ["builder"]
    assert "already called" in owners_browser.post(OAuthClient(stranger).address(), data=form).text


def test_a_sign_in_that_ends_at_the_consent_page_leads_back_to_it(client, owners_browser):
    owners_browser.post("/signout")
    sent_to = owners_browser.post(client.address(), data={"decision": "allow"}).headers["location"]
    assert sent_to == f"/signin?{urlencode({'next': client.address()})}"


def test_a_clients_sign_ins_are_one_row_and_are_disconnected_together(
    client, stranger, owners_browser, person, agent, rival
):
    again = OAuthClient(stranger)  # It has registered anew, or is on another machine.
    signed_in = [(each, each.connect(owners_browser, agent)) for each in (client, client, again)]
    elsewhere = client.connect(owners_browser, rival)
    rows = person.list_tokens(kind="oauth")["tokens"]
    assert [(row["memberName"], row["signIns"]) for row in rows] == [("rival", 1), ("agent", 3)]
    again.revoke(signed_in[2][1]["refresh_token"])
    assert [each.works(tokens) for each, tokens in signed_in] == [True, True, False]
    [row] = person.list_tokens(kind="oauth", member=agent.id)["tokens"]
    person.revoke_token(tokenId=row["tokenId"])
    assert [each.works(tokens) for each, tokens in signed_in] == [False] * 3
    assert client.works(elsewhere)
