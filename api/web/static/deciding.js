// Keeps a press that was meant for one thing from deciding on the next. It builds on app.js.
// The controls are those inside data-decides, whose value names what they decide on.
"use strict";

const UNREAD_MILLISECONDS = 1000;
const DOUBLE_TAP_MILLISECONDS = 700;

let unreadUntil = 0;
let unreadTimer;
function holdDecisions(milliseconds) {
  unreadUntil = Math.max(unreadUntil, performance.now() + milliseconds);
  document.body.dataset.unread = "";
  clearTimeout(unreadTimer);
  unreadTimer = setTimeout(() => delete document.body.dataset.unread, unreadUntil - performance.now());
}

// It goes by what is on show, so it does not matter how that came: by a decision, a link, a redraw or another tab.
let onShow;
function noteWhatIsOnShow() {
  const before = onShow;
  onShow = document.hidden ? undefined : $$("[data-decides]").find((each) => each.checkVisibility())?.dataset.decides;
  if (onShow && onShow !== before) holdDecisions(UNREAD_MILLISECONDS);
}

function cancel(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

function guardSending(event) {
  if ("unread" in document.body.dataset && event.target.closest("[data-decides]")) cancel(event);
}

function guardPress(event) {
  const button = event.target.closest("[data-decides] button:not([data-closes])");
  if (!button) return;
  if ("unread" in document.body.dataset) return cancel(event);
  // A sheet opens under the finger, or takes the focus, between the halves of a double tap.
  if (button.dataset.opens && event.isTrusted) holdDecisions(DOUBLE_TAP_MILLISECONDS);
  // The button is out of sight when something must be read before it, and a key does not skip that.
  if (button.form && !event.isTrusted && !isInView(button)) {
    cancel(event);
    toast("Read to the end first.");
  }
}

addEventListener("submit", guardSending, true);
addEventListener("click", guardPress, true);
document.addEventListener("visibilitychange", noteWhatIsOnShow);
new MutationObserver(noteWhatIsOnShow).observe(document.body, {
  subtree: true,
  childList: true,
  attributeFilter: ["class", "data-decides"],
});
noteWhatIsOnShow();
