// Starting, listing and opening documents. The address's fragment names the open one.

import { CallError, call, request } from "./api.js";
import { $, clear, counted, make, notify, warn, whileDisabled } from "./dom.js";
import { Job, draftsOf, forgetDrafts } from "./job.js";
import { hideKeys, showKeys } from "./keys.js";
import { Sheet } from "./sheet.js";

const DEFAULT_MEMORY = "1";
const RETRY_MS = 2000;
const NUMBERS_LISTED = 10;

let sheet = null;
let turn = 0; // an answer to an earlier turn is stale

// Each tab keeps its own choice, and a new tab starts from the last one made.
const chosenMemory = () => sessionStorage.getItem("memory") ?? localStorage.getItem("memory") ?? DEFAULT_MEMORY;

function chooseMemory(id) {
  for (const storage of [sessionStorage, localStorage]) storage.setItem("memory", id);
}

// "#DOCUMENT:3" leads to the third segment.
async function route() {
  const [id, number] = location.hash.slice(1).split(":");
  const mine = ++turn;
  if (sheet?.job.id !== id) {
    sheet?.close(); // before any wait, so that nothing of one client's shows under another's
    sheet = null;
    $("work").hidden = $("tools").hidden = $("leftovers").hidden = true;
    $("title").textContent = $("memory-name").textContent = "";
    $("documents").replaceChildren();
    hideKeys();
    if (id) $("start").hidden = true;
    try {
      await open(id, () => mine === turn);
    } catch (error) {
      if (error.passing) setTimeout(() => mine === turn && route(), RETRY_MS);
      throw error;
    }
  }
  if (mine === turn && number && sheet) {
    sheet.show(number - 1);
    history.replaceState(null, "", `#${id}`);
  }
}

async function open(id, isWanted) {
  let job = null;
  try {
    if (id) job = await Job.open(id);
  } catch (error) {
    if (error.type !== "NotFoundException") throw error;
    if (isWanted()) showLeftovers(id, error.message);
  }
  if (!isWanted()) return;
  if (job) chooseMemory(job.memory);
  const overview = await call("GET", `editor/overview?memory=${chosenMemory()}`);
  if (!isWanted()) return;
  if (overview.key_of && `${overview.key_of}` !== chosenMemory()) {
    chooseMemory(overview.key_of); // the only one that this key opens
    return open(id, isWanted);
  }
  clear("call");
  $("languages").textContent = overview.languages.join(" → ");
  $("start").hidden = Boolean(job);
  $("work").hidden = $("tools").hidden = !job;
  if (!job) return showStart(overview);
  $("title").textContent = job.name;
  $("memory-name").textContent = `Memory: ${job.memoryName}`;
  $("download").disabled = false;
  sheet = new Sheet(job, overview.languages);
}

function showStart({ memories, documents, key_of: keyOf, makes_keys: makesKeys }) {
  const chosen = memories.find((memory) => `${memory.id}` === chosenMemory());
  // No other memory takes the place of a deleted one unasked.
  const options = chosen ? [] : [new Option("Choose a memory", "")];
  const nameOf = ({ id, name }) =>
    memories.some((other) => other.name === name && other.id !== id) ? `${name} (${id})` : name;
  $("memory").replaceChildren(...options, ...memories.map((memory) => new Option(nameOf(memory), memory.id)));
  $("memory").value = chosen?.id ?? "";
  $("memory-name").textContent = chosen ? `Memory: ${nameOf(chosen)}` : "";
  $("documents").replaceChildren(...documents.map(listed));
  $("recent").hidden = !documents.length;
  $("new-memory").hidden = Boolean(keyOf);
  if (chosen && makesKeys) showKeys(chosen);
  if (document.activeElement !== $("memory")) $("text").focus();
}

// What was typed in a document that somebody has deleted since.
function showLeftovers(id, message) {
  const drafts = draftsOf(id);
  warn("address", message);
  $("leftovers").hidden = !drafts.length;
  $("drafts").replaceChildren(...drafts.map(({ number, text }) => make("li", { dir: "auto" }, make("small", {}, number), text)));
  $("forget").onclick = () => {
    forgetDrafts(id);
    $("leftovers").hidden = true;
  };
}

function listed({ id, name, size, confirmed }) {
  const button = make("button", { className: "quiet", ariaLabel: `Delete ${name}` }, "Delete");
  button.onclick = () => whileDisabled(button, () => remove(id, name));
  const progress = make("small", {}, `${confirmed} of ${size} confirmed`);
  return make("li", {}, make("a", { href: `#${id}` }, name), progress, button);
}

async function remove(id, name) {
  const { documents } = await call("GET", `editor/overview?memory=${chosenMemory()}`); // the list may be old
  const found = documents.find((each) => each.id === id);
  if (found) {
    const drafts = draftsOf(id).length;
    const lost = counted(found.confirmed, "confirmed segment") + (drafts ? ` and your ${counted(drafts, "draft")}` : "");
    const question = `Delete ${name} for everyone, with its ${lost}? It can no longer be downloaded.`;
    if (!confirm(`${question} What the model learnt from it stays.`)) return;
    await call("DELETE", `editor/documents/${id}?confirmed=${found.confirmed}`);
    forgetDrafts(id);
  }
  await route();
}

async function start(file) {
  if (!$("memory").value) throw new CallError("Choose a memory first. The one that was chosen has been deleted.");
  const form = new FormData();
  form.append("file", file);
  form.append("memory", $("memory").value);
  location.hash = (await call("POST", "editor/documents", form, 600)).id;
}

async function download() {
  const { job } = sheet;
  if (job.segments.some((segment) => segment.saves.length)) notify("download", "The download waits for your saves.");
  await job.saved();
  clear("download", "call");
  const { headers, content } = await request("GET", `${job.path}/file`);
  await job.sync();
  const written = Number(headers.get("X-Segments-Written"));
  const drafts = job.segments.filter((segment) => segment.text && !segment.confirmed).map(({ index }) => index + 1);
  const numbers = drafts.slice(0, NUMBERS_LISTED).join(", ") + (drafts.length > NUMBERS_LISTED ? ", …" : "");
  const leftOut = drafts.length ? ` It leaves out ${counted(drafts.length, "unconfirmed draft")} (segment ${numbers}).` : "";
  if (leftOut || written < job.segments.length) {
    notify("download", `Downloaded ${job.name}, with ${written} of ${job.segments.length} segments translated.${leftOut}`);
  }
  const href = URL.createObjectURL(new Blob([content]));
  make("a", { href, download: job.name.replace(/\.pot$/i, ".po") }).click();
  URL.revokeObjectURL(href);
}

$("paste").onsubmit = async (event) => {
  event.preventDefault();
  const name = $("text").value.match(/[\p{L}\p{N}]+/gu)?.slice(0, 5).join(" ").slice(0, 60) ?? "text";
  await start(new File([$("text").value], `${name}.txt`));
  $("text").value = "";
};
$("text").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("paste").requestSubmit();
};
$("memory").onchange = () => {
  chooseMemory($("memory").value);
  route();
};
$("new-memory").onclick = async () => {
  const name = prompt("The new memory's name")?.trim();
  if (!name) return;
  chooseMemory((await call("POST", "memories", { name })).id);
  await route();
};
$("choose").onclick = () => $("file").click();
$("file").onchange = () => start($("file").files[0]).finally(() => ($("file").value = ""));
$("start").ondragover = (event) => event.preventDefault();
$("start").ondrop = (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  start(event.dataTransfer.files[0]);
};
$("download").onclick = () => {
  sheet.editor.focus();
  whileDisabled($("download"), download);
};
addEventListener("unhandledrejection", (event) => {
  warn("call", event.reason.message);
  if (event.reason instanceof CallError) event.preventDefault();
});
addEventListener("beforeunload", (event) => {
  if (Job.anySaving) event.preventDefault();
});
addEventListener("hashchange", () => {
  clear("call", "address", "download");
  route();
});
route();
