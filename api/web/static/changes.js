// Fetches diffs, and turns comments on their lines into the note of a rework. It builds on app.js and drafts.js.
"use strict";

const LONGEST_QUOTE = 300;

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// Fetching. What has data-loads stands in for that address: a button until it is pressed, all else until it is on show.

async function fillIn(standIn) {
  const address = standIn.dataset.loads;
  delete standIn.dataset.loads;
  const place = standIn.closest("p");
  const wasPressed = standIn.matches("button");
  const response = await fetch(address, { headers: { Accept: "text/html" } }).catch(() => null);
  const html = response?.ok && !response.redirected ? await response.text().catch(() => null) : null;
  if (html === null) {
    const again = element("button", { type: "button" }, "Try again");
    again.dataset.loads = address;
    return place.replaceChildren(response?.redirected ? "You are signed out. " : "The diff could not be loaded. ", again);
  }
  const { content } = element("template", { innerHTML: html });
  const first = $(".line > button, summary", content);
  const change = place.closest(".change");
  place.replaceWith(content);
  if (wasPressed) first?.focus({ preventScroll: true });
  if (change.dataset.comments) showComments(change);
}

function fillInWhatIsOnShow() {
  for (const standIn of $$("p[data-loads]")) {
    if (!standIn.closest("details:not([open])") && standIn.checkVisibility()) fillIn(standIn);
  }
}

// Comments. They are drafts of the tab until the rework is sent, by receipt and then by place.

const commentsByReceipt = new Map();
const storageName = (change) => `draft comments ${change.dataset.comments}`;

function commentsOn(change) {
  const name = storageName(change);
  if (!commentsByReceipt.has(name)) {
    commentsByReceipt.set(name, new Map());
    withDrafts((drafts) => commentsByReceipt.set(name, new Map(JSON.parse(drafts.getItem(name)))));
  }
  return commentsByReceipt.get(name);
}

function keepComments(change) {
  withDrafts((drafts) => drafts.setItem(storageName(change), JSON.stringify([...commentsOn(change)])));
  listComments();
}

// A line that the change has is the same line in both diffs. A removed one is numbered as its diff began.
function placeOf(line) {
  const path = $("[data-path]", line.closest(".file")).textContent;
  const removed = !line.matches(".removed") ? "" : line.closest("[data-since]") ? "removed since the last review" : "removed by the change";
  const place = { path, number: Number(line.dataset.line), removed };
  return { ...place, key: JSON.stringify(place) };
}

const boxUnder = (line) => (line.nextElementSibling?.matches(".line-comment") ? line.nextElementSibling : null);

function addBox(line) {
  const { path, number } = placeOf(line);
  const field = element("textarea", { ariaLabel: `Your comment on ${path}, line ${number}`, placeholder: "What should change here? It is sent with Rework." });
  const remove = element("button", { type: "button", className: "quiet icon-only", ariaLabel: "Remove the comment" }, "✕");
  line.after(element("div", { className: "line-comment" }, field, remove));
  return boxUnder(line);
}

function showComments(change) {
  const comments = commentsOn(change);
  const numbers = new Set([...comments.values()].map(({ number }) => String(number)));
  for (const line of $$(".line", change)) {
    const box = boxUnder(line);
    if (box?.contains(document.activeElement) || !(box || numbers.has(line.dataset.line))) continue;
    const comment = comments.get(placeOf(line).key);
    if (comment) $("textarea", box ?? addBox(line)).value = comment.text;
    else box?.remove();
  }
}

function setComment(line, text) {
  const change = line.closest(".change");
  const { key, ...place } = placeOf(line);
  const characters = [...$("code", line).textContent.trim()];
  const quote = characters.slice(0, LONGEST_QUOTE).join("") + (characters.length > LONGEST_QUOTE ? "…" : "");
  if (text.trim()) commentsOn(change).set(key, { ...place, quote, text });
  else commentsOn(change).delete(key);
  keepComments(change);
}

function closeBox(box) {
  const change = box.closest(".change");
  focusLine(box.previousElementSibling);
  showComments(change);
}

function focusLine(line) {
  for (const stop of $$(".line > [tabindex='0']", line.parentElement)) stop.tabIndex = -1;
  Object.assign(line.firstElementChild, { tabIndex: 0 }).focus();
}

function unsentComments() {
  const change = $("[data-comments]");
  const inOrder = (one, other) => one.path.localeCompare(other.path) || one.number - other.number;
  return change ? [...commentsOn(change).values()].sort(inOrder) : [];
}

// The sheet of a rework shows what will be sent with its note.
function listComments() {
  const comments = unsentComments();
  const list = $(".line-comments");
  if (!list || list.dataset.listed === JSON.stringify(comments)) return;
  list.dataset.listed = JSON.stringify(comments);
  const entry = ({ path, number, text }) => element("li", { className: "verbatim" }, element("small", {}, `${path}:${number}`), text);
  list.replaceChildren(...comments.map(entry));
  $("[data-comment-count]").replaceChildren(comments.length ? element("span", { className: "count" }, comments.length) : "");
}

// As Markdown, in which the path and the quoted line are code whatever they hold.
function asNote({ path, number, removed, quote, text }) {
  const ticks = "`".repeat(1 + Math.max(0, ...(path.match(/`+/g) ?? []).map(({ length }) => length)));
  const space = ticks.length > 1 ? " " : "";
  const where = `At ${ticks}${space}${path}:${number}${space}${ticks}${removed && `, a line ${removed}`}:`;
  return [where, quote && `    ${quote}`, text.trim()].filter(Boolean).join("\n\n");
}

const isRework = (form) => $(".line-comments", form) !== null;

document.addEventListener("formdata", ({ target, formData }) => {
  if (isRework(target)) formData.set("note", [formData.get("note").trim(), ...unsentComments().map(asNote)].filter(Boolean).join("\n\n"));
});

document.addEventListener("reset", ({ target }) => {
  const change = $("[data-comments]");
  if (!change || !isRework(target)) return;
  commentsOn(change).clear();
  keepComments(change);
});

document.addEventListener("submit", (event) => {
  if (event.target.matches("#accept") && unsentComments().length && !confirm("Your comments on lines are sent only with Rework. Go on without them?")) cancel(event);
}, true);

document.addEventListener("click", ({ target }) => {
  if (target.matches("button[data-loads]")) return fillIn(target);
  const box = target.closest(".line-comment button")?.parentElement;
  if (box) {
    setComment(box.previousElementSibling, "");
    return closeBox(box);
  }
  // All of a line takes a tap, since its number is a small thing to hit. Selecting text is no tap.
  const line = target.closest("[data-comments] .line");
  if (!line || (!target.matches("button") && !getSelection().isCollapsed)) return;
  const change = line.closest(".change");
  $("textarea", boxUnder(line) ?? addBox(line)).focus();
  showComments(change);
});

document.addEventListener("input", ({ target }) => {
  if (target.matches(".line-comment textarea")) setComment(target.parentElement.previousElementSibling, target.value);
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (target.matches(".line-comment textarea") && (key === "Escape" || (key === "Enter" && (event.ctrlKey || event.metaKey)))) {
    event.preventDefault();
    return closeBox(target.parentElement);
  }
  const step = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (!step || !target.matches(".line > button")) return;
  const lines = $$(".file[open] .line", target.closest(".diff"));
  const next = lines[lines.indexOf(target.parentElement) + step];
  if (!next) return;
  event.preventDefault();
  focusLine(next);
});

function catchUp() {
  fillInWhatIsOnShow();
  listComments();
}

document.addEventListener("toggle", ({ target }) => {
  catchUp();
  if (target.parentElement?.dataset.comments) showComments(target.parentElement);
}, true);
addEventListener("resize", catchUp);
new MutationObserver(catchUp).observe(document.body, { subtree: true, childList: true, attributeFilter: ["class"] });
catchUp();
