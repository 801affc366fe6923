// Sends the files that are chosen on a task's page, each as the body of a post of its own.
"use strict";

async function attach(file, { attaches: taskId, most }) {
  if (file.size > Number(most)) return `${file.name} is over ${most / 2 ** 20} MiB.`;
  toast(`Attaching ${file.name}…`);
  const address = `/tasks/attachments?${new URLSearchParams({ taskId, name: file.name })}`;
  const { response, page } = await load(address, file.slice(0, file.size, "application/octet-stream"));
  if (!response.ok) return `${file.name}: ${$("[data-error]", page)?.textContent ?? `The server answered ${response.status}.`}`;
  if (!$("#app", page)) return "You are signed out. Sign in in another tab, then try again.";
  toast($("#toast", page).textContent);
  refresh();
}

document.addEventListener("change", async ({ target }) => {
  if (!target.dataset.attaches) return;
  const [files, where] = [[...target.files], { ...target.dataset }];
  const problems = [];
  for (const file of files) problems.push(await attach(file, where).catch(() => `${file.name} could not be sent.`));
  target.value = ""; // So that the same file can be chosen again.
  if (problems.some(Boolean)) toast(problems.filter(Boolean).join(" "), true);
});
