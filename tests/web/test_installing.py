"""The app on a phone's home screen, and its notifications."""

import json

from playwright.sync_api import expect

from tests.support.notifications import Device
from tests.support.pages import done
from tests.support.receiver import Receiver
from tests.support.scene import ask
from tests.support.sessions import sign_in
from tests.support.waiting import eventually

WHOLE_BROWSER = True
# A browser subscribes with its maker's push service. Here that alone is replaced, by a mock on loopback.
PUSH_SERVICE = """(json) => {
  const subscription = { ...json, toJSON: () => json, unsubscribe: async () => sessionStorage.clear() };
  PushManager.prototype.getSubscription = async () => (sessionStorage.key ? subscription : null);
  PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
    sessionStorage.key = applicationServerKey;
    return subscription;
  };
}"""
SHOWN = """async () => (await (await navigator.serviceWorker.ready).getNotifications())
  .map(({ title, body, data }) => ({ title, body, url: data }))"""


def test_chromium_would_install_it(open_page, server, live):
    page = sign_in(open_page("phone"), server, live.person)
    page.goto(f"{server.url}/inbox")
    errors = page.context.new_cdp_session(page).send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert [error["errorId"] for error in errors] == ["in-incognito"]  # As each test's window is.


def test_a_question_becomes_a_notification_that_leads_to_it(open_page, server, live):
    page = sign_in(open_page("phone", permissions=["notifications"]), server, live.person)
    devtools, workers = page.context.new_cdp_session(page), []
    devtools.on("ServiceWorker.workerRegistrationUpdated", lambda news: workers.extend(news["registrations"]))
    devtools.send("ServiceWorker.enable")
    with Receiver() as service:
        device = Device(service.serve("/push", 201))
        page.add_init_script(f"({PUSH_SERVICE})({json.dumps(device.subscription)})")
        page.goto(f"{server.url}/inbox")
        page.get_by_role("button", name="Notify me on this device").click()
        done(page, "Notifications are on")
        expect(page.locator("body")).to_have_attribute("data-push", "on")
        assert page.evaluate("sessionStorage.key") == live.person.get_push_key()["publicKey"]

        ask(live, question="Red or green?")
        pushed = device.read(eventually(lambda: service.at("/push"))[0])

    message = {
        "origin": server.url,
        "registrationId": workers[0]["registrationId"],
        "data": json.dumps(pushed),
    }
    devtools.send("ServiceWorker.deliverPushMessage", message)
    [shown] = eventually(lambda: page.evaluate(SHOWN))
    assert "Red or green?" in shown["title"] + shown["body"]
    page.goto(server.url + shown["url"])
    expect(page.get_by_role("article")).to_contain_text("Red or green?")

    page.evaluate("switchPush(false)")
    expect(page.locator("body")).to_have_attribute("data-push", "off")
    assert "push" not in [receiver["kind"] for receiver in live.person.list_receivers()["receivers"]]
