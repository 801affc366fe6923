// Pages are drawn by the server. This keeps them fresh, posts their forms in place, and adds the keyboard.
"use strict";

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

// Messages

let toastTimer;
function toast(message, failed = false) {
  // The server words its times in UTC.
  const text = message.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, (stamp) => describeTime(new Date(stamp), "date"));
  const inSheet = failed && $("dialog[open] [role=alert]"); // A toast would lie behind it.
  if (inSheet) return (inSheet.textContent = text);
  clearTimeout(toastTimer);
  $("#toast").textContent = text;
  $("#toast").classList.toggle("bad", failed);
  if (text) toastTimer = setTimeout(() => toast(""), failed ? 12000 : Math.max(3500, 90 * text.length));
}

// Times. They count from the server's clock, so a lease reads right on a device whose own is wrong.

const clockSkew = Date.parse(document.body.dataset.now) - Date.now();
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const UNITS = [["year", 31536000], ["month", 2592000], ["day", 86400], ["hour", 3600], ["minute", 60]];

function describeTime(moment, style) {
  const seconds = (moment - Date.now() - clockSkew) / 1000;
  if (style === "date") return moment.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  if (style === "left") {
    const left = Math.max(0, Math.floor(seconds));
    return `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")} left`;
  }
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  if (!unit) return seconds > 2 ? "in under a minute" : "just now";
  return relative.format(Math.round(seconds / unit[1]), unit[0]);
}

function showTimes(root) {
  for (const time of $$("time[data-style]", root)) {
    const moment = new Date(time.dateTime);
    const text = describeTime(moment, time.dataset.style);
    if (time.textContent === text) continue;
    time.textContent = text;
    time.title = describeTime(moment, "date");
  }
  // A date field shows local time; the hidden field after it holds the same moment in UTC.
  for (const input of $$("input[data-local-time]", root)) {
    const moment = new Date(input.nextElementSibling.value);
    if (input.defaultValue || isNaN(moment)) continue;
    input.defaultValue = new Date(moment - moment.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
  }
}

// Redrawing. Nodes that are still there are kept, and with them focus, scrolling and half-written text.

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep") || old.isEqualNode(fresh)) return;
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const kindOf = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? node.getAttribute?.("action") ?? ""}`;
  const spare = Map.groupBy(old.childNodes, kindOf);
  const children = [...fresh.childNodes].map((node) => {
    const match = spare.get(kindOf(node))?.shift();
    if (match) morph(match, node);
    return match ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  children.forEach((node, index) => {
    if (old.childNodes[index] !== node) old.insertBefore(node, old.childNodes[index] ?? null);
  });
}

function draw(page) {
  const focused = document.activeElement.getAttribute("id");
  $("#offline").textContent = "";
  showTimes(page);
  morph($("#app"), $("#app", page));
  restoreDrafts();
  document.title = page.title;
  if (focused && document.activeElement === document.body) document.getElementById(focused)?.focus();
  navigator.setAppBadge?.(parseInt($("#inbox-count")?.textContent ?? 0)).catch(() => {});
}

// A session starts with a page that hands over its key. This keeps the key, and returns the address to go on to.
async function takeSessionKey(page) {
  const link = $("[data-session-key]", page);
  if (link) await keepSessionKey(link.dataset.sessionKey);
  return link?.href;
}

async function load(address, body) {
  const headers = { Accept: "text/html" };
  const response = await (body ? postWithKey(address, body, headers) : fetch(address, { headers }));
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const next = await takeSessionKey(page);
  return next ? load(next) : { response, page };
}

// Forms and links that act in place

let visits = 0;
let loading = 0;
let busy = false;

async function visit(address, form, body) {
  const mine = ++visits;
  loading++;
  const { response, page } = await load(address, body).finally(() => loading--);
  if (stale) setTimeout(refresh);
  if (!response.ok) return toast($("[data-error]", page)?.textContent ?? `The server answered ${response.status}.`, true);
  if (mine !== visits) return;
  if (!$("#app", page)) {
    // Leaving would lose what was typed.
    return form ? toast("You are signed out. Sign in in another tab, then try again.", true) : location.assign(response.url);
  }
  form?.reset();
  form?.elements.form_key.removeAttribute("data-keep"); // It is spent, so the drawing must bring a new one.
  $("dialog[open]")?.close();
  const before = $("[data-focus]");
  const path = location.pathname;
  const stays = response.url === location.href || (form && new URL(response.url).pathname === path);
  if (response.redirected || !body) history[stays ? "replaceState" : "pushState"](null, "", response.url);
  const wasLive = $("#app[data-live]");
  if (path !== location.pathname) $("#main").replaceChildren();
  draw(page);
  if (!wasLive || !$("#app[data-live]")) listen();
  toast($("#toast", page).textContent);
  if (path !== location.pathname || before !== $("[data-focus]")) {
    for (const scroller of [window, $("#main")]) scroller.scrollTo(0, 0);
    ($("[data-focus]") ?? $("#main")).focus({ preventScroll: true });
    $("[data-follow][aria-current]")?.scrollIntoView({ block: "nearest" });
  } else if (form) $("[autofocus]", form)?.focus();
}

// A form that is edited is a new one, even if it comes to say what was sent before.
document.addEventListener("input", ({ target }) => {
  const key = target.form?.elements.form_key;
  if (key) key.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
});

const noStorage = () => toast("This browser does not let the page store its key, so you can only read.", true);
const unreachable = () => toast("The server cannot be reached. What you typed is still here.", true);

// Takes no press until `work` is done, and for so many milliseconds more.
async function ignorePresses(milliseconds, work) {
  busy = true;
  document.body.ariaBusy = "true";
  await work;
  setTimeout(() => {
    busy = false;
    document.body.ariaBusy = null;
    if (stale) refresh();
  }, milliseconds);
}

async function post(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  await visit(button?.getAttribute("formaction") ?? form.getAttribute("action"), form, body);
}

function submit(form, button) {
  // The second half of a double tap must not send the form again.
  if (!busy) ignorePresses(250, post(form, button).catch(unreachable));
}

// For a form that leaves the page, and so can send no header.
async function submitWithKey(form, button) {
  Object.assign(form.elements.session_key, { value: await sessionKey(), disabled: false });
  form.requestSubmit(button);
  form.elements.session_key.disabled = true;
}

// A second post would cancel the first, whose answer may be the only one to hold a session or a code.
// The page may yet stay, as when the answer opens an app, so this does not last.
let leftAt = -Infinity;
function leaveOnce(event) {
  if (event.timeStamp - leftAt < 10000) event.preventDefault();
  else leftAt = event.timeStamp;
}
addEventListener("pageshow", ({ persisted }) => persisted && (leftAt = -Infinity));

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.elements.session_key?.disabled) {
    event.preventDefault();
    return submitWithKey(form, submitter).catch(noStorage);
  }
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (question && !confirm(question)) return event.preventDefault();
  for (const input of $$("[data-local-time]", form)) {
    if (input.value !== input.defaultValue) input.nextElementSibling.value = input.value && new Date(input.value).toISOString();
  }
  if (!form.hasAttribute("data-swap")) return form.method === "post" && leaveOnce(event);
  event.preventDefault();
  if (form.method === "post") return submit(form, submitter);
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  visit(`${form.getAttribute("action")}?${query}`).catch(unreachable);
});

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-swap]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    visit(link.href).catch(unreachable);
  }
  const sheet = document.getElementById(event.target.closest("[data-opens]")?.dataset.opens);
  if (sheet) {
    $("[role=alert]", sheet).textContent = "";
    sheet.showModal();
  }
  // The dialog itself is the target only of a click on its backdrop.
  if (event.target.matches("dialog") || event.target.closest("[data-closes]")) $("dialog[open]").close();
  const copy = event.target.closest("[data-copy]");
  if (copy) {
    getSelection().selectAllChildren(copy.previousElementSibling);
    // Without HTTPS there is no clipboard to write to.
    await navigator.clipboard?.writeText(copy.previousElementSibling.textContent);
    toast(navigator.clipboard ? "Copied" : "Selected, ready to copy");
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit-on-change]")) target.form.requestSubmit();
  if (target.matches("#single-keys")) localStorage.singleKeys = target.checked;
});

let typingTimer;
document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-submit-on-input]")) return;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => target.form.requestSubmit(), 200);
});

addEventListener("popstate", () => location.hash || location.reload());

// Live updates

let stale = false;
let refreshing = false;

function redraw(page) {
  const item = $("article[data-focus]");
  const next = $("article[data-focus]", page);
  if (item?.id === next?.id) return draw(page);
  // Without its field, the text would be lost, and the rest of the sentence would run as shortcuts.
  if (item && $$("textarea", item).some((field) => field.value || field === document.activeElement)) {
    return ($("#offline").textContent = "This no longer waits for you. What you typed is still here.");
  }
  draw(page);
}

async function refresh() {
  stale = true;
  if (refreshing || loading || busy || $(".dragging")) return;
  refreshing = true;
  stale = false;
  const mine = visits;
  try {
    const { response, page } = await load($("#app").dataset.live || location.href);
    if (mine !== visits) stale = true;
    else if (response.redirected) $("#offline").textContent = "You are signed out. Reload to sign in.";
    else if (response.status >= 500) $("#offline").textContent = "Reconnecting…";
    else if (response.ok && $("#app[data-live]")) redraw(page);
  } catch {
    $("#offline").textContent = "Reconnecting…";
  }
  setTimeout(() => {
    refreshing = false;
    if (stale) refresh();
  }, 400);
}

let stream;
function listen() {
  stream?.close();
  // A browser allows a server six connections, so hidden tabs give theirs up.
  if (document.hidden || !$("#app[data-live]")) return;
  stream = new EventSource("/live");
  stream.onmessage = refresh;
  stream.onerror = ({ target }) => {
    refresh(); // It finds out why, and says so.
    if (target.readyState === EventSource.CLOSED) setTimeout(listen, 5000);
  };
}

// The keyboard. A control names its key in data-key, so a key does just what a click does.

let prefix = "";
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (target.matches("input:not([type=checkbox]), textarea, select")) {
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      target.form?.requestSubmit();
    }
    if (key === "Escape" && !$("dialog[open]")) target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || localStorage.singleKeys === "false") return;
  const name = prefix + key;
  prefix = name === "g" ? "g " : "";
  const controls = $$(`[data-key="${CSS.escape(name)}"]`, $("dialog[open]") ?? document);
  const control = controls.find((candidate) => candidate.matches("a") || candidate.checkVisibility());
  if (!control || (control.matches("button") && (busy || loading || event.repeat))) return;
  event.preventDefault();
  if (control.matches("input, textarea")) control.focus();
  else control.click();
});

takeSessionKey(document).then((next) => next && location.replace(next), noStorage);
showTimes(document);
restoreDrafts();
setInterval(() => showTimes(document), 1000);
toast($("#toast").textContent);
for (const tab of $$(".tabs [aria-current]")) tab.parentElement.scrollLeft = tab.offsetLeft - 60;
if ($("#single-keys")) $("#single-keys").checked = localStorage.singleKeys !== "false";
listen();
document.addEventListener("visibilitychange", listen);
