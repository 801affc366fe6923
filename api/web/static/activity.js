// The Activity page tells the server that it has been seen, which a GET may not do.

let lastLook = 0;

function noteLook() {
  for (const field of document.querySelectorAll("[data-time-zone]")) {
    field.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  }
  if (!document.querySelector("[data-summary]") || !document.hasFocus() || Date.now() - lastLook < 60_000) return;
  lastLook = Date.now();
  postWithKey("/activity/read", new URLSearchParams()).catch(() => (lastLook = 0));
}

// Not on a redraw: a page that was left open overnight has not been looked at.
for (const type of ["pageshow", "focus", "pointerdown", "keydown"]) addEventListener(type, noteLook);
