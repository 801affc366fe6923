"""An OAuth client that takes each step by hand, so that a test can spoil any one of them."""

import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge

from tests.support import mcp_client

CALLBACK = "http://127.0.0.1:49152/callback"
JSON = {"Accept": "application/json"}


def returned(response):
    """The parameters with which the browser is sent back to the client."""
    assert response.status_code == 303, response.text
    return dict(parse_qsl(urlsplit(response.headers["location"]).query))


def _given(parameters):
    return {name: value for name, value in parameters.items() if value is not None}


class OAuthClient:
    """`http` has no cookie. A keyword changes a parameter, and None leaves it out."""

    def __init__(self, http, client_id=None, **metadata):
        self.http, self.verifier = http, secrets.token_urlsafe(40)
        self.resource = str(http.base_url.join("/api/mcp"))
        usual = {
            "client_name": "Test Client",
            "redirect_uris": [CALLBACK],
            "token_endpoint_auth_method": "none",
        }
        self.metadata = _given(usual | metadata)
        self.registration = {}
        if not client_id:
            self.registration = http.post("/oauth/register", json=self.metadata, headers=JSON).json()
        self.id = client_id or self.registration.get("client_id")
        self.redirect_uri = self.metadata["redirect_uris"][0]

    def address(self, **changes):
        usual = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": self.redirect_uri,
            "state": "the state",
            "code_challenge": create_s256_code_challenge(self.verifier),
            "code_challenge_method": "S256",
            "resource": self.resource,
        }
        return f"/oauth/authorize?{urlencode(_given(usual | changes))}"

    def approve(self, browser, agent, **changes):
        form = {"decision": "allow", "act_as": "existing", "agent": agent.id}
        return returned(browser.post(self.address(**changes), data=form))["code"]

    def exchange(self, code, auth=None, **changes):
        usual = {"code": code, "code_verifier": self.verifier, "redirect_uri": self.redirect_uri}
        return self._token("authorization_code", auth, usual | {"resource": self.resource} | changes)

    def connect(self, browser, agent):
        return self.exchange(self.approve(browser, agent)).json()

    def refresh(self, tokens, **changes):
        return self._token("refresh_token", None, {"refresh_token": tokens["refresh_token"]} | changes)

    def revoke(self, token):
        return self.http.post("/oauth/revoke", data={"client_id": self.id, "token": token})

    def call(self, token, tool="get_my_work", **arguments):
        return mcp_client.post(self.http, token, "tools/call", name=tool, arguments=arguments)

    def works(self, tokens):
        return {200: True, 401: False}[self.call(tokens["access_token"]).status_code]

    def _token(self, grant_type, auth, form):
        data = _given({"grant_type": grant_type, "client_id": self.id} | form)
        return self.http.post("/oauth/token", data=data, auth=auth)
