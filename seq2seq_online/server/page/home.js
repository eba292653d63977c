// A memory's own view, choosing a language pair, and choosing, making and renaming memories.

import { call } from "./api.js";
import { showAssets } from "./assets.js";
import { findLeftovers, hideDocuments, showDocuments } from "./documents.js";
import { $ } from "./dom.js";
import { showFormats } from "./formats.js";
import { hideKeys, showKeys } from "./keys.js";
import { hideWatched, showWatched } from "./watched.js";

let shown = null; // {memory, pair, pairs, refresh, drawn}
let choosing = null; // the list that had the focus, and gets it back

export const hasSeveral = (pairs) => Object.keys(pairs).length > 1;
export const addressOf = (id, pair, pairs) => `#memory/${id}${hasSeveral(pairs) ? `.${pair}` : ""}`;

export function hideHome() {
  choosing = document.activeElement.closest("#choice select");
  shown = null;
  $("start").hidden = true;
  hideDocuments();
  hideWatched();
  hideKeys();
}

// `memory` is undefined if the chosen one has been deleted. No other takes its place unasked.
export function showHome(overview, memory, pair, refresh) {
  const before = shown;
  const { memories, pairs, documents, key_of: keyOf, makes_keys: makesKeys } = overview;
  shown = { memory, pair, pairs, refresh, drawn: JSON.stringify([memories, pairs, memory, keyOf]) };
  showDocuments(memory, documents, refresh);
  showWatched(memory);
  if (shown.drawn === before?.drawn) return;
  showFormats(overview.formats);
  const options = memories.map(({ label, id }) => new Option(label, id));
  $("memory").replaceChildren(...(memory ? [] : [new Option("Choose a memory", "")]), ...options);
  $("memory").value = memory?.id ?? "";
  $("pair").replaceChildren(...Object.entries(pairs).map(([name, languages]) => new Option(languages.join(" → "), name)));
  Object.assign($("pair"), { value: pair, hidden: !memory || !hasSeveral(pairs) });
  $("new-memory").hidden = Boolean(keyOf);
  $("rename-memory").hidden = $("assets").hidden = !memory;
  $("start").hidden = false;
  if (before?.memory?.id !== memory?.id || !makesKeys) hideKeys();
  if (memory) showAssets(memory);
  if (memory && makesKeys) showKeys(memory);
  if (before) return;
  if (!keyOf) findLeftovers(documents); // to a memory's key, another's documents look deleted too
  if (document.activeElement !== $("person")) (choosing ?? $("text")).focus();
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

$("memory").onchange = $("pair").onchange = () => (location.hash = addressOf($("memory").value, $("pair").value, shown.pairs));
$("new-memory").onclick = async () => {
  const { pair, pairs } = shown;
  const made = await named("POST", "editor/memories", "The new memory's name");
  if (made) location.hash = addressOf(made.id, pair, pairs);
};
$("rename-memory").onclick = async () => {
  const { id, name } = shown.memory;
  if (await named("PUT", `editor/memories/${id}`, "The memory's new name", name)) shown?.refresh();
};
