// Puts a chosen file, or a folder of Backlog.md's tasks, into the form for pasting a list.
"use strict";

async function textOf(file) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    throw new Error(`${file.name} cannot be read as UTF-8 text. Save it as that, or use claimboard import --encoding.`);
  }
}

// The same JSON that `claimboard import FOLDER` sends.
async function bundle(files) {
  const inBacklog = files.filter((file) => file.webkitRelativePath.split("/")[1] === "backlog");
  const tasks = (inBacklog.length ? inBacklog : files).filter((file) => file.name.endsWith(".md"));
  const entries = await Promise.all(tasks.map(async (file) => [file.webkitRelativePath, await textOf(file)]));
  return JSON.stringify({ files: Object.fromEntries(entries) });
}

document.addEventListener("change", async ({ target }) => {
  if (!target.dataset.fills || !target.files.length) return;
  const field = target.form.elements[target.dataset.fills];
  try {
    const text = await (target.webkitdirectory ? bundle([...target.files]) : textOf(target.files[0]));
    if (text.length > Number(field.dataset.most)) throw new Error("That is too large for this form. Use claimboard import.");
    field.value = text;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  } catch (error) {
    toast(error.message, true);
  }
});
