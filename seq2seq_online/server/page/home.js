// A memory's own view, and choosing, making and renaming memories.

import { call } from "./api.js";
import { showAssets } from "./assets.js";
import { findLeftovers, hideDocuments, showDocuments } from "./documents.js";
import { $ } from "./dom.js";
import { showFormats } from "./formats.js";
import { hideKeys, showKeys } from "./keys.js";
import { hideWatched, showWatched } from "./watched.js";

let shown = null; // {memory, refresh, drawn}
let wasChoosing = false;

export function hideHome() {
  wasChoosing = document.activeElement === $("memory");
  shown = null;
  $("start").hidden = true;
  hideDocuments();
  hideWatched();
  hideKeys();
}

// `memory` is undefined if the chosen one has been deleted. No other takes its place unasked.
export function showHome(overview, memory, refresh) {
  const before = shown;
  const { memories, documents, key_of: keyOf, makes_keys: makesKeys } = overview;
  shown = { memory, refresh, drawn: JSON.stringify([memories, memory, keyOf]) };
  showDocuments(memory, documents, refresh);
  showWatched(memory);
  if (shown.drawn === before?.drawn) return;
  showFormats(overview.formats);
  const options = memories.map(({ label, id }) => new Option(label, id));
  $("memory").replaceChildren(...(memory ? [] : [new Option("Choose a memory", "")]), ...options);
  $("memory").value = memory?.id ?? "";
  $("new-memory").hidden = Boolean(keyOf);
  $("rename-memory").hidden = $("assets").hidden = !memory;
  $("start").hidden = false;
  if (before?.memory?.id !== memory?.id || !makesKeys) hideKeys();
  if (memory) showAssets(memory);
  if (memory && makesKeys) showKeys(memory);
  if (before) return;
  if (!keyOf) findLeftovers(documents); // to a memory's key, another's documents look deleted too
  if (document.activeElement !== $("person")) $(wasChoosing ? "memory" : "text").focus();
}

// Asks again while the name is taken. Null if the translator gives up.
async function named(method, path, question, name = "") {
  for (let problem = ""; (name = prompt(problem + question, name)?.trim()); ) {
    try {
      return await call(method, path, { name });
    } catch (error) {
      if (error.type !== "NameTakenException") throw error;
      problem = `${error.message}\n`;
    }
  }
  return null;
}

$("memory").onchange = () => (location.hash = `memory/${$("memory").value}`);
$("new-memory").onclick = async () => {
  const made = await named("POST", "editor/memories", "The new memory's name");
  if (made) location.hash = `memory/${made.id}`;
};
$("rename-memory").onclick = async () => {
  const { id, name } = shown.memory;
  if (await named("PUT", `editor/memories/${id}`, "The memory's new name", name)) shown?.refresh();
};
