// Addresses, and the header that says where one is.
// "#memory/2" is a memory, "#DOCUMENT" a document, and "#DOCUMENT:3" its third segment.
// With several language pairs, a memory's handle names one: "#memory/2.en-fr".

import { CallError, call } from "./api.js";
import { showLeftovers } from "./documents.js";
import { $, clear, warn, whileDisabled } from "./dom.js";
import { addressOf, hasSeveral, hideHome, showHome } from "./home.js";
import { Job } from "./job.js";
import { download, showDownloads } from "./result.js";
import { needMemory } from "./session.js";
import { Sheet } from "./sheet.js";
import "./shortcuts.js";

const DEFAULT_MEMORY = "1";
const UNSERVED = "UnsupportedLanguageException"; // the server was started without this pair's model
const RETRY_MS = 2000;
const REFRESH_MS = 5000;

let sheet = null;
let turn = 0; // an answer to an earlier turn is stale
let timer;

// Each tab keeps its own choice, and a new tab starts from the last one made.
const chosenMemory = () => sessionStorage.getItem("memory") ?? localStorage.getItem("memory") ?? DEFAULT_MEMORY;

function chooseMemory(handle) {
  for (const storage of [sessionStorage, localStorage]) storage.setItem("memory", handle);
}

const idOf = (handle) => parseInt(handle, 10);

// A handle without a pair means the first, which is the one that the overview then has.
function pairOf({ pairs, languages }, handle) {
  const [names, named] = [Object.keys(pairs), `${handle}`.split(".")[1]];
  return names.includes(named) ? named : names.find((name) => `${pairs[name]}` === `${languages}`);
}

// Before any wait, so that nothing of one client's shows under another's.
function leave() {
  sheet?.close();
  sheet = null;
  needMemory(null);
  hideHome();
  $("work").hidden = $("tools").hidden = true;
  $("title").textContent = $("memory-name").textContent = $("languages").textContent = "";
}

function follow() {
  const [id, number] = location.hash.slice(1).split(":");
  if (sheet?.job.id === id) return showSegment(number);
  const memory = id.match(/^memory\/(\d+(\.\w+-\w+)?)$/)?.[1];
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
  let job, overview;
  try {
    job = await Job.open(id);
    overview = await fetchOverview(job.memory);
  } catch (error) {
    if (!["NotFoundException", UNSERVED].includes(error.type)) throw error;
    if (!isWanted()) return;
    warn("address", error.message);
    if (error.type !== UNSERVED) showLeftovers(id);
    return openHome(isWanted);
  }
  if (!isWanted()) return;
  chooseMemory(job.memory);
  needMemory(idOf(job.memory));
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
  const chosen = chosenMemory();
  const overview = await fetchOverview(chosen).catch((error) => {
    if (error.type !== UNSERVED || !chosen.includes(".")) throw error;
    if (isWanted()) warn("address", error.message);
  });
  if (!isWanted()) return;
  if (!overview) {
    chooseMemory(idOf(chosen));
    return openHome(isWanted);
  }
  if (overview.key_of && overview.key_of !== idOf(chosen)) {
    chooseMemory(chosen.replace(/^\d+/, overview.key_of)); // the only one that this key opens
    return openHome(isWanted);
  }
  const [memory, pair] = [showPlace(overview, chosen), pairOf(overview, chosen)];
  // A deleted document's address stays, as the way back to its drafts.
  if (/^(#memory\/.*)?$/.test(location.hash)) history.replaceState(null, "", addressOf(idOf(chosen), pair, overview.pairs));
  const refresh = () => untilAnswered(openHome);
  showHome(overview, memory, pair, refresh);
  const wait = () => (timer = setTimeout(() => (document.hidden ? wait() : refresh()), REFRESH_MS));
  wait();
}

// Gives the memory, unless it has been deleted.
function showPlace(overview, handle, title = "") {
  const { memories, pairs } = overview;
  const [id, pair] = [idOf(handle), pairOf(overview, handle)];
  const memory = memories.find((each) => each.id === id);
  Object.assign($("memory-name"), { textContent: memory ? `Memory: ${memory.label}` : "No memory", href: addressOf(id, pair, pairs) });
  $("title").textContent = title;
  $("languages").textContent = pairs[pair].join(" → ");
  const named = hasSeveral(pairs) && pair;
  document.title = [title, memory?.label, named, "seq2seq-online"].filter(Boolean).join(" · ");
  return memory && { ...memory, handle: `${id}.${pair}`, fileName: named ? `${memory.label} ${pair}` : memory.label };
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
