// Follows the logs that are in view, and what the agents on cards are doing. Neither redraws the page.
"use strict";

const MOST_ENTRIES_AT_THE_END = 2000;

async function extendLog(log) {
  const { response, page } = await load(`${log.dataset.log}?cursor=${log.dataset.cursor}`);
  const added = response.ok && !response.redirected && $("ol[data-cursor]", page);
  if (!added) return;
  const hasMore = added.hasAttribute("data-more");
  const isEnd = log.matches(".log-end");
  const wasAtTheEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 30;
  log.append(...added.children);
  log.dataset.cursor = added.dataset.cursor;
  while (isEnd && wasAtTheEnd && log.childElementCount > MOST_ENTRIES_AT_THE_END) log.firstChild.remove();
  if (wasAtTheEnd) log.scrollTop = log.scrollHeight;
  if (hasMore) await extendLog(log);
}

async function followLogs() {
  for (const log of $$("[data-log]")) {
    if (log.dataset.cursor && log.checkVisibility()) await extendLog(log);
  }
}

async function followCards() {
  const lines = $$("[data-doing]");
  if (!lines.length) return;
  const response = await fetch(`/runs/doing?${new URLSearchParams(lines.map((line) => ["run", line.dataset.doing]))}`);
  const doing = await response.json();
  for (const line of lines) line.textContent = doing[line.dataset.doing] ?? "";
}

// A failure needs no word: the page says when the server is away, and the next round asks again.
async function repeat(work, milliseconds) {
  if (!document.hidden) await work().catch(() => {});
  setTimeout(repeat, milliseconds, work, milliseconds);
}

function showLogsEnd(fold) {
  const log = $(".log-end", fold);
  log.scrollTop = log.scrollHeight;
}

document.addEventListener("toggle", ({ target }) => target.matches(".log-fold") && showLogsEnd(target), true);
$$(".log-fold").forEach(showLogsEnd);
repeat(followLogs, 1000);
repeat(followCards, 2000);
