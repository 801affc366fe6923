// Moves cards in the Board's columns and queues, by dragging or from the keyboard. It builds on app.js.
"use strict";

function moveCard(card, lane, neighbour, side) {
  const form = $("#mover");
  const changesLane = lane !== card.closest("[data-status]");
  if (lane.dataset.status === "done") neighbour = null; // That column is in the order of finishing.
  const isThere = neighbour === (side === "above" ? card.nextElementSibling : card.previousElementSibling);
  if (!changesLane && (!neighbour || isThere)) return;
  const { holder, unlanded } = card.dataset;
  const warnings = [
    holder && `This ends the run of ${holder}.`,
    unlanded && lane.dataset.status === "done" && "This will close the task without landing its work.",
    unlanded === "landing" && lane.dataset.status !== "done" && "This takes its change out of the queue to land.",
  ].filter(Boolean);
  if (changesLane && warnings.length && !confirm(`${warnings.join(" ")} Go on?`)) return;
  form.setAttribute("action", `/tasks/${card.dataset.task}/move`);
  form.elements.seen.value = card.dataset.seen;
  form.elements.status.value = changesLane ? lane.dataset.status : "";
  // A card that is carried to another column keeps its priority.
  form.elements.side.value = neighbour && !changesLane ? side : "";
  form.elements.neighbour.value = neighbour?.dataset.task ?? "";
  form.requestSubmit();
}

function dropPlace({ target, clientY }) {
  const card = $(".dragging");
  const lane = target.closest?.("[data-status]:not([data-status=review])");
  if (!card || !lane) return null;
  if (!lane.contains(card)) return { card, lane };
  const neighbour = target.closest("[data-task]:not(.dragging)");
  const box = neighbour?.getBoundingClientRect();
  return box && { card, lane, neighbour, side: clientY < box.top + box.height / 2 ? "above" : "below" };
}

const clearDropMarks = () => $$("[data-drop]").forEach((marked) => delete marked.dataset.drop);

document.addEventListener("dragstart", ({ target }) => target.closest?.("[data-task]")?.classList.add("dragging"));

for (const type of ["dragenter", "dragover"]) {
  document.addEventListener(type, (event) => {
    clearDropMarks();
    const place = dropPlace(event);
    if (!place) return;
    event.preventDefault();
    (place.neighbour ?? place.lane).dataset.drop = place.side ?? "into";
  });
}

document.addEventListener("drop", (event) => {
  const place = dropPlace(event);
  if (!place) return;
  event.preventDefault();
  moveCard(place.card, place.lane, place.neighbour, place.side);
});

document.addEventListener("dragend", () => {
  $(".dragging")?.classList.remove("dragging");
  clearDropMarks();
  if (stale) refresh();
});

document.addEventListener("keydown", (event) => {
  const card = event.target.closest("[data-task]");
  const step = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!card || !step || event.altKey || event.metaKey) return;
  event.preventDefault();
  const lane = card.closest("[data-status]");
  const lanes = $$(".lane:not(.vacant)");
  const vertical = event.key === "ArrowUp" || event.key === "ArrowDown";
  const cards = $$("[data-task]", lane);
  const next = vertical ? cards[cards.indexOf(card) + step] : lanes[lanes.indexOf(lane) + step];
  if (!next) return;
  if (vertical && event.shiftKey) moveCard(card, lane, next, step < 0 ? "above" : "below");
  else $(".cover", next).focus();
});
