// A memory's documents: listing, adding and deleting them, and the drafts that outlive one.

import { CallError, call, formOf } from "./api.js";
import { $, counted, make, warn, whileDisabled } from "./dom.js";
import { draftsOf, forgetDrafts } from "./job.js";

const UPLOAD_SECONDS = 600;

let shown = null; // {memory, refresh}; a new object for each visit
let drawn = "";
const leftovers = new Set(); // ids of deleted documents

export function hideDocuments() {
  shown = null;
  drawn = "";
  leftovers.clear();
  $("leftovers").hidden = true;
  for (const id of ["documents", "opened", "drafts"]) $(id).replaceChildren();
}

export function showDocuments(memory, documents, refresh) {
  shown = Object.assign(shown ?? {}, { memory, refresh });
  if (drawn === JSON.stringify(documents)) return;
  drawn = JSON.stringify(documents);
  const focused = document.activeElement.closest("#documents [id]")?.id;
  $("documents").replaceChildren(...documents.map(listed));
  $("recent").hidden = !documents.length;
  if (focused) ($(focused) ?? $("text")).focus();
}

function listed({ id, name, size, done, languages, changed, changed_by: person }) {
  const button = make("button", { id: `delete-${id}`, className: "quiet", ariaLabel: `Delete ${name}` }, "Delete");
  button.onclick = () => whileDisabled(button, () => remove(id, name));
  const time = changed && new Date(changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const facts = make("small", {}, [languages.join(" → "), time].filter(Boolean).join(" · "));
  if (person) facts.append(" · ", make("bdi", {}, person));
  const progress = make("progress", { max: size, value: done, ariaHidden: "true" });
  return make(
    "li",
    {},
    make("div", {}, make("a", { id: `open-${id}`, href: `#${id}`, dir: "auto" }, name), facts),
    make("div", { className: "done" }, progress, make("small", {}, `${done} of ${size} confirmed`)),
    button,
  );
}

async function remove(id, name) {
  const { documents } = await call("GET", `editor/overview?memory=${shown.memory.id}`); // the list may be old
  const found = documents.find((each) => each.id === id);
  if (found) {
    const drafts = draftsOf(id).length;
    const lost = counted(found.confirmed, "confirmed segment") + (drafts ? ` and your ${counted(drafts, "draft")}` : "");
    const question = `Delete ${name} for everyone, with its ${lost}? It can no longer be downloaded.`;
    if (!confirm(`${question} What the model learnt from it stays.`)) return;
    await call("DELETE", `editor/documents/${id}?confirmed=${found.confirmed}`);
    forgetDrafts(id);
  }
  await shown?.refresh();
}

// What was typed in a document that somebody has deleted since.
export function showLeftovers(id) {
  const drafts = draftsOf(id);
  if (!drafts.length || leftovers.has(id)) return;
  leftovers.add(id);
  $("drafts").append(...drafts.map(({ number, text }) => make("li", { dir: "auto" }, make("small", {}, number), text)));
  $("leftovers").hidden = false;
}

export async function findLeftovers(documents) {
  const visit = shown;
  const ids = new Set(Object.keys(localStorage).flatMap((key) => key.match(/^([\w-]+):\d+$/)?.[1] ?? []));
  for (const { id } of documents) ids.delete(id);
  for (const id of ids) {
    const asked = call("GET", `editor/documents/${id}/changes?since=0`);
    const isDeleted = await asked.then(() => false, (error) => error.type === "NotFoundException");
    if (isDeleted && shown === visit) showLeftovers(id);
  }
}

// A single new document opens. Otherwise each file gets a line that says what became of it.
// Gives whether the server has them all.
async function add(files, again = false) {
  const visit = shown;
  const { memory } = visit;
  if (!memory) throw new CallError("Choose a memory first. The one that was chosen has been deleted.");
  const lines = files.map(({ name }) => make("p", {}, `Opening ${name}…`));
  if (again) $("opened").append(...lines);
  else $("opened").replaceChildren(...lines);
  let hasAll = true;
  for (const [index, file] of files.entries()) {
    const line = lines[index];
    try {
      const added = await call("POST", "editor/documents", formOf({ file, memory: memory.id, again }), UPLOAD_SECONDS);
      if (added.existing) offer(line, added.document, file);
      else if (files.length === 1 && shown === visit) location.hash = added.id;
      else line.replaceChildren("Added ", make("a", { href: `#${added.id}` }, file.name), ".");
    } catch (error) {
      hasAll = false;
      const message = `${file.name} ${error.passing ? "may not have been" : "was not"} added. ${error.message}`;
      if (shown === visit) Object.assign(line, { className: "failed", textContent: message });
      else warn(`upload ${file.name}`, message);
    }
  }
  if (location.hash.startsWith("#memory/")) shown?.refresh();
  return hasAll;
}

function offer(line, { id, name, done, size }, file) {
  const link = make("a", { href: `#${id}` }, `Continue ${name}`);
  const button = make("button", { type: "button", className: "quiet" }, "Start a second copy");
  button.onclick = () => {
    line.remove();
    return add([file], true);
  };
  line.replaceChildren(`${file.name} is already here, with ${done} of ${size} confirmed. `, link, " ", button);
  if ($("paste").contains(document.activeElement)) link.focus();
}

let isPasting = false;

$("paste").onsubmit = async (event) => {
  event.preventDefault();
  if (isPasting) return;
  isPasting = true;
  const text = $("text").value;
  const name = text.match(/[\p{L}\p{M}\p{N}]+/gu)?.slice(0, 5).join(" ").match(/.{1,60}/u)[0] ?? "text";
  const isAdded = await add([new File([text], `${name}.txt`)]).finally(() => (isPasting = false));
  if (isAdded && $("text").value === text) $("text").value = "";
};
$("text").onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing && (event.ctrlKey || event.metaKey)) $("paste").requestSubmit();
};
$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  const files = [...$("file").files];
  $("file").value = "";
  if (files.length) add(files);
};
$("start").ondragover = (event) => $("start").classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
$("start").ondragleave = () => $("start").classList.remove("dropping");
$("start").ondrop = ({ dataTransfer: { files } }) => {
  $("start").classList.remove("dropping");
  if (files.length) add([...files]);
};
$("forget").onclick = () => {
  leftovers.forEach((id) => forgetDrafts(id));
  $("drafts").replaceChildren();
  $("leftovers").hidden = true;
  $("text").focus();
};
