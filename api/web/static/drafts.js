// Keeps an answer, note, comment or message until it is sent, so that it outlives another item, page or sign-in.
"use strict";

// The pages that redraw themselves are those that are read while one writes. A form on its own page has Cancel.
const DRAFTED = "#app[data-live] textarea[name]";
// Drafts belong to the tab, and go when it is closed.
const draftName = (field) => ["draft", field.closest("article[id]")?.id ?? location.pathname, field.name].join(" ");

// A browser that refuses storage can only read, and says so when it signs in.
function withDrafts(use) {
  try {
    use(sessionStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

function restoreDrafts() {
  for (const field of document.querySelectorAll(DRAFTED)) {
    if (!field.value) withDrafts((drafts) => (field.value = drafts.getItem(draftName(field)) ?? ""));
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.matches(DRAFTED)) withDrafts((drafts) => drafts.setItem(draftName(target), target.value));
});

// A form is reset once the server has taken it.
document.addEventListener("reset", ({ target }) => {
  for (const field of target.querySelectorAll(DRAFTED)) withDrafts((drafts) => drafts.removeItem(draftName(field)));
});

document.addEventListener("submit", ({ target }) => {
  if (target.matches("[action='/signout']")) withDrafts((drafts) => drafts.clear());
});
