// The project files that teach the chosen memory, if the server watches any.

import { call } from "./api.js";
import { $, counted, make } from "./dom.js";

const MOST_SHOWN = 20; // of a folder; those with a problem come first
let shown = null; // the memory's id; an answer about another is stale
let drawn = "";

export function hideWatched() {
  shown = null;
  $("watched").hidden = true;
}

export async function showWatched(memory) {
  if (shown !== memory?.id) hideWatched();
  if (!memory) return;
  shown = memory.id;
  // The overview, which is fetched as often, reports a server that is away.
  const folders = await call("GET", `editor/memories/${memory.id}/watched`).catch(() => null);
  if (!folders || shown !== memory.id) return;
  $("watched").hidden = !folders.length;
  if (drawn === (drawn = JSON.stringify(folders))) return;
  $("watched-files").replaceChildren(...folders.flatMap(listed));
}

function listed({ folder, files }) {
  const rows = files.slice(0, MOST_SHOWN).map((file) => row(file.path === "." ? folder : `${folder}/${file.path}`, file));
  if (!files.length) rows.push(row(folder, {}, "No project file yet"));
  if (files.length > MOST_SHOWN) rows.push(row(folder, {}, counted(files.length - MOST_SHOWN, "more file")));
  return rows;
}

function row(name, { problem, reading, learnt, withdrawn, time }, idle = reading ? "Reading…" : "Nothing new to learn") {
  const line = (text) => make("div", {}, make("small", {}, text));
  const when = new Date(1000 * time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const done = `${counted(learnt, "segment")} learnt${withdrawn ? `, ${withdrawn} withdrawn` : ""} · ${when}`;
  const lines = [time ? line(done) : problem ? "" : line(idle), problem ? line(make("strong", {}, `Not learnt: ${problem}`)) : ""];
  return make("li", {}, make("div", {}, make("bdi", {}, name), ...lines));
}
