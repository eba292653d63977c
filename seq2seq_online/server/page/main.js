// Addresses, and the header that says where one is.
// "#memory/2" is a memory, "#DOCUMENT" a document, and "#DOCUMENT:3" its third segment.

import { CallError, call } from "./api.js";
import { showLeftovers } from "./documents.js";
import { $, clear, warn, whileDisabled } from "./dom.js";
import { hideHome, showHome } from "./home.js";
import { Job } from "./job.js";
import { download, showDownloads } from "./result.js";
import { needMemory } from "./session.js";
import { Sheet } from "./sheet.js";
import "./shortcuts.js";

const DEFAULT_MEMORY = "1";
const RETRY_MS = 2000;
const REFRESH_MS = 5000;

let sheet = null;
let turn = 0; // an answer to an earlier turn is stale
let timer;

// Each tab keeps its own choice, and a new tab starts from the last one made.
const chosenMemory = () => sessionStorage.getItem("memory") ?? localStorage.getItem("memory") ?? DEFAULT_MEMORY;

function chooseMemory(id) {
  for (const storage of [sessionStorage, localStorage]) storage.setItem("memory", id);
}

// Before any wait, so that nothing of one client's shows under another's.
function leave() {
  sheet?.close();
  sheet = null;
  needMemory(null);
  hideHome();
  $("work").hidden = $("tools").hidden = true;
  $("title").textContent = $("memory-name").textContent = "";
}

function follow() {
  const [id, number] = location.hash.slice(1).split(":");
  if (sheet?.job.id === id) return showSegment(number);
  const memory = id.match(/^memory\/(\d+)$/)?.[1];
  if (memory) chooseMemory(memory);
  clear("call", "address", "download");
  leave();
  return id && !memory ? untilAnswered((isWanted) => openDocument(id, number, isWanted)) : untilAnswered(openHome);
}

async function untilAnswered(open) {
  const mine = ++turn;
  clearTimeout(timer);
  try {
    await open(() => mine === turn);
    if (mine === turn) clear("opening");
  } catch (error) {
    if (mine !== turn) return;
    if (!error.passing) throw error;
    warn("opening", `${error.message} The page goes on trying.`);
    timer = setTimeout(() => untilAnswered(open), RETRY_MS);
  }
}

const fetchOverview = (memory) => call("GET", `editor/overview?memory=${memory}`, undefined, 30);

async function openDocument(id, number, isWanted) {
  let job;
  try {
    job = await Job.open(id);
  } catch (error) {
    if (error.type !== "NotFoundException") throw error;
    if (!isWanted()) return;
    warn("address", error.message);
    showLeftovers(id);
    return openHome(isWanted);
  }
  const overview = await fetchOverview(job.memory);
  if (!isWanted()) return;
  chooseMemory(job.memory);
  needMemory(job.memory);
  showPlace(overview, job.memory, job.name);
  $("work").hidden = $("tools").hidden = false;
  showDownloads(job);
  sheet = new Sheet(job, overview.languages);
  showSegment(number);
}

function showSegment(number) {
  if (!number) return;
  sheet.show(number - 1);
  history.replaceState(null, "", `#${sheet.job.id}`);
}

// It is fetched again and again, to show what colleagues do.
async function openHome(isWanted) {
  const overview = await fetchOverview(chosenMemory());
  if (!isWanted()) return;
  if (overview.key_of && `${overview.key_of}` !== chosenMemory()) {
    chooseMemory(overview.key_of); // the only one that this key opens
    return openHome(isWanted);
  }
  // A deleted document's address stays, as the way back to its drafts.
  if (/^(#memory\/\d+)?$/.test(location.hash)) history.replaceState(null, "", `#memory/${chosenMemory()}`);
  const refresh = () => untilAnswered(openHome);
  showHome(overview, showPlace(overview, Number(chosenMemory())), refresh);
  const wait = () => (timer = setTimeout(() => (document.hidden ? wait() : refresh()), REFRESH_MS));
  wait();
}

// Gives the memory, unless it has been deleted.
function showPlace({ memories, languages }, id, title = "") {
  const memory = memories.find((each) => each.id === id);
  Object.assign($("memory-name"), { textContent: memory ? `Memory: ${memory.label}` : "No memory", href: `#memory/${id}` });
  $("title").textContent = title;
  $("languages").textContent = languages.join(" → ");
  document.title = [title, memory?.label, "seq2seq-online"].filter(Boolean).join(" · ");
  return memory;
}

for (const [button, withSuggestions] of [[$("download"), false], [$("download-all"), true]]) {
  button.onclick = () => {
    sheet.focus();
    whileDisabled(button, () => download(sheet.job, withSuggestions));
  };
}
$("person").onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  (sheet ?? $("text")).focus();
};
// A file that misses its target would replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
addEventListener("unhandledrejection", (event) => {
  warn("call", event.reason.message);
  if (event.reason instanceof CallError) event.preventDefault();
});
addEventListener("beforeunload", (event) => {
  if (Job.anySaving) event.preventDefault();
});
addEventListener("hashchange", follow);
follow();
