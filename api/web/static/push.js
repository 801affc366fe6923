// Subscribes this browser to notifications. Pages and the service worker both load it.
"use strict";

async function callPush(name, body = {}) {
  const response = await postWithKey(`/push/${name}`, JSON.stringify(body), { "Content-Type": "application/json" });
  if (response.redirected) throw new Error("You are signed out.");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

async function unsubscribe(registration) {
  const subscription = await registration.pushManager.getSubscription();
  if (!subscription) return;
  await callPush("unsubscribe", { endpoint: subscription.endpoint });
  await subscription.unsubscribe();
}

async function subscribe(registration) {
  await unsubscribe(registration); // An old one may be bound to another key, or to another person.
  const applicationServerKey = await callPush("key");
  const subscription = await registration.pushManager.subscribe({ userVisibleOnly: true, applicationServerKey });
  const device = ["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"].find((name) => navigator.userAgent.includes(name));
  await callPush("subscribe", { ...subscription.toJSON(), label: device });
}

async function pushState() {
  if (!isSecureContext) return "insecure";
  if (!("PushManager" in self)) return "unsupported";
  if (Notification.permission === "denied") return "denied";
  const subscription = await (await navigator.serviceWorker.ready).pushManager.getSubscription();
  return subscription && (await callPush("subscribed", { endpoint: subscription.endpoint })) ? "on" : "off";
}

// The state goes on the body, which a redraw leaves alone. The style sheet shows the part that fits it.
const showPushState = async () => (document.body.dataset.push = await pushState());

async function switchPush(on) {
  if (!on || (await Notification.requestPermission()) === "granted") {
    await (on ? subscribe : unsubscribe)(await navigator.serviceWorker.ready);
    toast(`Notifications are ${on ? "on" : "off"} for this device`);
  }
  await showPushState();
  if ($("#app[data-section=settings]")) draw((await load(location.href)).page); // It lists the devices.
}

if (self.document?.querySelector("#app")) {
  // These fail when the server is out of reach, which the page says by itself. The next page tries again.
  Promise.allSettled([navigator.serviceWorker?.register("/service-worker.js"), showPushState()]);
  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-push-switch]");
    if (button) switchPush(button.dataset.pushSwitch === "on").catch((error) => toast(`That did not work: ${error.message}`, true));
  });
}
